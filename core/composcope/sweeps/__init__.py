"""Sweeps, which test one set of attributes against many embeddings: layers, checkpoints, models or files."""
