"""What travels over HTTP. The store, the API, the client and the command all use these models."""
