"""The searches that add or remove one feature at a time."""
