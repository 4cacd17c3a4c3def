"""`featsieve serve`: Redis, the API and the workers on one machine."""
