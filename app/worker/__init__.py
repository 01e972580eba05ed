"""Takes jobs from the queue and trains them in child processes."""
