"""The ways to get from examples to a fitted model."""
