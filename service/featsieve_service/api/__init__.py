"""The REST API under /v1, and the health checks."""
