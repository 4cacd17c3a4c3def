"""Checking a spec against a table, filling in its defaults and estimating its cost. Nothing here loads a kernel."""
