"""The results folder. Nothing here needs torch."""
