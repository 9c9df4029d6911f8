"""What a model gets wrong, and why."""
