"""Class separation by the distances between rows."""
