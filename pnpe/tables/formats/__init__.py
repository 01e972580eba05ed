"""A module a file format. Each gives the cells as they were written; none decides what they mean."""
