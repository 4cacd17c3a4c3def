"""The searches that prove their subset optimal."""
