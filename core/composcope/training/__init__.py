"""Graph embeddings and syntax modules. Only the modules that train import PyTorch."""
