"""Running a planned spec as tasks that can be paused, saved and shared out, and building its result."""
