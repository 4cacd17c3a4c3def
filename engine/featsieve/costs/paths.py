"""What the ranking searches cost beside their models' fits, and how much they may spend."""

import math

TRIAL_BYTES = 1000 << 20
"""The most that one fit to all the features may take. With the largest table and a worker at rest, that is 2 GiB."""
USUAL_TRIAL_BYTES = 500 << 20
"""The same for the usual models, each of which takes its turn."""
SLOW_FIT_SECONDS = 0.1
OPTIONAL_FIT_SECONDS = 0.15
OPTIONAL_FIT_FACTOR = 1.5
"""One of several models is fitted if it takes no longer than this, or than so many times the booster."""
RACED_FIT_SECONDS = 0.01
"""A model that is far behind sits out some sizes, where a fit takes longer than this."""
DROPPED_FIT_SECONDS = 0.05
"""It sits out all the rest where a fit takes longer than this, once more features have made it worse."""
SAVED_UNIT_BYTES = 4
"""A unit of an order in a checkpoint, compressed and written as text."""

TRIAL_NS = 250e3
"""The Python calls around one fit."""
MERIT_NS = 30.0
"""Scoring one decision for one held-out row."""
PREPARING_NS = 10.0
"""For each cell that a model is prepared on."""

_RELEVANCE_NS = 3.0
_SCALING_NS = 40.0
_SMOOTHER_PAIR_NS = 0.25
_SMOOTHER_CALL_NS = 15e3
_SMOOTHER_CALLS = 11
"""For each unit that is pruned."""
_PRODUCT_NS = 0.06
_EIGEN_NS = 0.35
_RIDGE_ROUNDS_NS = 2e6

_BINNING_NS = 15.0
_COUNTING_NS = 0.4
_ENTROPY_NS = 0.5


def shortlisting_nanoseconds(table_cells: float, forest_cells: float) -> float:
    """Without its trees."""
    return _RELEVANCE_NS * table_cells + _SCALING_NS * forest_cells


def pruning_nanoseconds(units: float, smoother_rows: float, linear_cells: float) -> float:
    smoothing = _SMOOTHER_CALLS * units * (_SMOOTHER_PAIR_NS * smoother_rows**2 + _SMOOTHER_CALL_NS)
    return smoothing + _SCALING_NS * linear_cells


def ridge_nanoseconds(rows: float, columns: float) -> float:
    rank = min(rows, columns)
    products = rows * columns * (_SCALING_NS + _PRODUCT_NS * rank)
    return _RIDGE_ROUNDS_NS * math.log2(columns + 1) / 4 + products + _EIGEN_NS * rank**3


def information_nanoseconds(rows: float, units: float, rounds: float, joint_bins: float) -> float:
    return units * (_BINNING_NS * rows + rounds * (_COUNTING_NS * rows + _ENTROPY_NS * joint_bins))
