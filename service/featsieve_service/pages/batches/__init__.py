"""A batch's jobs side by side, for its report and for the command."""
