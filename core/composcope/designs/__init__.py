"""Experiments that are designed: templates and word lists make the texts."""
