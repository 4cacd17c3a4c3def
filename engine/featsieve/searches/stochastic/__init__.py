"""The searches that draw subsets at random."""
