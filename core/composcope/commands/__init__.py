"""The commands, which cli.py joins. Each imports the numerical libraries only when it runs, so help is quick."""
