"""Public helpers that several plugins share. Import them from their modules."""
