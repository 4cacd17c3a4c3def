"""From a file to a job: the form on the front page."""
