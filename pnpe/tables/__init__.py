"""Bytes to a typed table. Knows nothing of HTTP, storage or models."""
