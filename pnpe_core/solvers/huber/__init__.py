"""Newton on a widely smoothed loss, where most rows are free and conjugate gradients solve each step."""
