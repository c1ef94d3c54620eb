"""PyTorch layers, the ReActNet family and their training. Importing a submodule imports torch."""
