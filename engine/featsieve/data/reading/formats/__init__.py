"""The readers, each with `read(upload) -> Cells`, and what several of them share."""
