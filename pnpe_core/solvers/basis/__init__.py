"""Primal Newton over a basis of rows, whose cost grows only with the rows."""
