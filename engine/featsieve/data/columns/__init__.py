"""A table as models see it: numeric columns, made on demand and fitted to training rows."""
