"""Cross-validated classifiers. Each supplies decisions for a fold; folds and scoring are written once."""
