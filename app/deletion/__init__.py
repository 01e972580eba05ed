"""Deleting a dataset, which concerns the jobs and the models that come after it."""
