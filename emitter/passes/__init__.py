"""From a real-valued graph to an integer one: fold, prune, then quantise."""
