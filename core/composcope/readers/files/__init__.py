"""Parse the bytes of a file into tables and arrays."""
