"""What cross-validation costs beside the model's own fits. The times are in nanoseconds."""

FOLD_COPY_BYTES = 24
"""For each cell, while a fold is made: as it was taken from the table, centred, and scaled."""
FOLD_CALL_NS = 7e3
"""The Python calls that a batch makes for each fold."""
TRIAL_NS = 300e3
"""Making a fold and scoring it once, whatever its size."""
TRIAL_BYTE_NS = 1.0
"""Filling each byte of that fold."""

# Scoring one decision for one row.
RANKING_NS = 40.0
"""The rows are sorted."""
ARITHMETIC_NS = 8.0
"""A few passes of NumPy."""
COUNTING_NS = 0.5
"""A compiled pass that fills a confusion matrix."""
