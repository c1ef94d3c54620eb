"""Data sets: reading them, and matching them to a model."""
