"""Training without gradients, by the alternating direction method of multipliers."""
