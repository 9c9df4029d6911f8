"""Turn texts into vectors, with transformers, static word vectors or a hosted service."""
