"""A table and a request to a scored model. Knows nothing of HTTP or storage."""
