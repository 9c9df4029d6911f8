"""Corpora as they are published, read into tables whose columns have known roles."""
