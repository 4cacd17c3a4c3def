"""A result for people to read: its page and plots, its columns as CSV, and the wording that the command shares."""
