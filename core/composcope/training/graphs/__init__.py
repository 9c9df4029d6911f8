"""Knowledge graphs: reading, training, and how attributes emerge."""
