"""Rendering only: HTML, plots, CSV, and the wording that the pages share with the command line."""
