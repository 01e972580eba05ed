"""Resolves a training request before it is queued."""
