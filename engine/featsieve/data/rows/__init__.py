"""What is known of the rows apart from their features, and how they are split into folds."""
