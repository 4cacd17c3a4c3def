"""Estimating how a selection fares on rows that it never saw."""
