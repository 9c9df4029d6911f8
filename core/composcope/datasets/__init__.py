"""Built-in and public studies."""
