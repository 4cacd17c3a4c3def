"""Feature subset selection as a plain library."""

__version__ = "0.1.0"
