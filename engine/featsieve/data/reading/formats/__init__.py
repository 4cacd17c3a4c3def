"""One module for each `Format`, named after it. Each has `read(upload) -> Cells`."""
