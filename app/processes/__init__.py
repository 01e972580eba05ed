"""Child processes, and the pool of them that does the API's heavy work."""
