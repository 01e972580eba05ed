"""The solvers of `problem.py`. `interface.py` says what one is, and `choice.py` picks one."""
