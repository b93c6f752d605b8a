"""Metrics and thresholds, in NumPy."""
