"""Step 1: how far attributes and embeddings are linearly related."""
