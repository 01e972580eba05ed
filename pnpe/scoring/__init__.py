"""A fitted model's outputs for rows of raw columns."""
