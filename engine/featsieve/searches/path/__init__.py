"""What the ranking searches share: an order of the features, and the held-out evidence that picks a point on it."""
