"""PN-pe for one problem. `solver.py` is the entry, and docs/algorithm.md the overview."""
