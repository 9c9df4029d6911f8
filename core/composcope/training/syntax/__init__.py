"""Syntax modules: one small function for each grammar rule, fitted to rebuild a teacher's phrase vectors."""
