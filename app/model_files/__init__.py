"""Exports and imports of models."""
