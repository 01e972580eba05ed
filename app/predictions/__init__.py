"""Predictions from stored models."""
