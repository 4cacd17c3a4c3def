"""The settings and cost models of the cross-validated criteria. Nothing here loads a kernel."""
