"""`featsieve submit`: from a file to an answer, in this process or on a service."""
