"""A model's metrics on other datasets."""
