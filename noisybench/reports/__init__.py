"""Statistics and tables, from records alone."""
