"""Give each column of a table a role, join the tables, and build the attribute matrix."""
