"""Each model fitted to subsets of one fold."""
