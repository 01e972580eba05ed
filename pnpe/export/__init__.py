"""A model in the formats that other programs, or another pnpe, can load."""
