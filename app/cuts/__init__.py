"""New versions that differ from a model only in their cut."""
