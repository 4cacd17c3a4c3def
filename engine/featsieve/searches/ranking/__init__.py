"""The searches that rank features by a measure of their own, and have the criterion score what they propose."""
