"""PyTorch layers and the ReActNet family. Importing a submodule imports torch."""
