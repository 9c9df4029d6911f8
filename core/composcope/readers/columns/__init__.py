"""From tables to roles, a join and attributes."""
