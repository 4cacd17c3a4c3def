"""Fitting the Cox model, and what is read from it."""
