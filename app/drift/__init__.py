"""Drift of a stored dataset, and of the rows that a model is asked about."""
