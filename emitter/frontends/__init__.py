"""Readers of other people's models."""
