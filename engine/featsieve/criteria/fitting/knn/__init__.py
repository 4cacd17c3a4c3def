"""k nearest neighbours on one fold."""
