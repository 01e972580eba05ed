"""A model in the formats that other programs can load."""
