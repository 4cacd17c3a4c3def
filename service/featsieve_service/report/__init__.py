"""What people read: the pages, their plots, and the wording that they share with the command line."""
