"""From bytes to tables and arrays."""
