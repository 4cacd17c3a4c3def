"""Scoring the subsets that a search asks for, and keeping the best of them."""
