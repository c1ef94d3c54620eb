"""From data to a model: ReActXGB by gradient descent and boosting, or a network by ADMM."""
