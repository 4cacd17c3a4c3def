"""Finding the units and the times of a table whose caller named none."""
