"""Cross-validation, written once for every model: its settings, folds and measures."""
