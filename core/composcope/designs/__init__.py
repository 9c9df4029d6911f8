"""Designed experiments, whose texts are generated from templates and word lists."""
