"""Finds the labels of a dataset that are likely wrong, and applies a reviewer's decisions on them."""
