"""Users' files and tables in, a Study out."""
