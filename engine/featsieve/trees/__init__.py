"""Decision trees, forests and boosting, for the criteria that are named after them and for the searches that rank."""
