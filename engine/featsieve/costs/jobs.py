"""What a job costs beside its criterion's scores and its search's own work."""

BATCH_SECONDS = 35e-6
MOVE_SECONDS = 60e-9
"""The evaluator's own work, for each batch and for each subset in it."""
WIDE_EDIT_POWER = 0.7
"""Adding a unit of several columns costs their count to this power times adding one."""

START_SECONDS = 0.003
FEATURE_SECONDS = 2e-6
ROW_SECONDS = 0.15e-6
"""A selection's lists of rows and their weights, and dealing them into folds."""
RELEVANCE_SECONDS = 3e-9
"""For each cell's part in its column's F statistic."""

PROCESS_BYTES = 450 << 20
"""A worker at rest, and the small tables and scorers that it keeps for later jobs."""
ROW_BYTES = 110
ANNOTATED_ROW_BYTES = 160
"""A selection's arrays for each row, without and with groups, times or weights."""
DESIGN_ROW_BYTES = 20
SPLIT_ROW_BYTES = 8
FEATURE_BYTES = 2500
"""Each feature is described by a few Python objects."""
LISTED_SUBSET_BYTES = 100
LISTED_FEATURE_BYTES = 12
"""A subset of `top` in a checkpoint."""
