"""From an integer model to a pipeline that fits a board: folding, FIFO depths and costs."""
