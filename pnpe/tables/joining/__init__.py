"""Joins the rows of several datasets, each of which keeps its own notation."""
