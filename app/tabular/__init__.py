"""Bytes to a typed table, and a table to features and labels. Knows nothing of HTTP or storage."""
