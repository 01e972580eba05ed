"""Each task turns weighted rows into problems for the one solver, and its solutions into a model."""
