"""Knowledge graphs: reading them, training embeddings, and testing those against attributes as training goes on."""
