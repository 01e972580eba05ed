"""Each formulation turns weighted rows into the solvers' one problem, and its solutions into a model."""
