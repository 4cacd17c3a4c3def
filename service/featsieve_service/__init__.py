"""The REST API, the command line, and running the whole service on one machine."""
