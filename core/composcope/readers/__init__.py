"""Read a user's files, tables and Python objects into a Study."""
