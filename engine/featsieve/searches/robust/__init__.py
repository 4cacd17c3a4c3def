"""The default search, which looks for features that hold up on new rows."""
