"""From a dataset to a task, and from a task to scores: load, split, corrupt, encode, fit, score."""
