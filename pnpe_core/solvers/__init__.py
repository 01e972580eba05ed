"""PN-pe for one box-constrained problem. `solve.py` is the entry, and docs/algorithm.md the overview."""
