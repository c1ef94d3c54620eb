"""Emitted folders: rendering them, writing them, building them and reading them back."""
