"""Methods that train outside the harness: their tasks go out as files, and their scores come back."""
