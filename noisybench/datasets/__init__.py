"""Finds, loads, checks and describes a dataset."""
