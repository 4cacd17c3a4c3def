"""Reading a table, and turning its features into columns and its rows into folds."""
