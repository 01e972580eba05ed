"""Benchmarks of pnpe against other SVM trainers. `python -m benchmarks --help` lists them."""
