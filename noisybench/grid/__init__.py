"""From settings to cells, and from cells to records."""
