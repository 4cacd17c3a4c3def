"""What fitting and scoring a caller's estimator is taken to cost, in nanoseconds.

Nothing is known of it but how many trees it grows, so these are right only within a factor of a few. They were fitted
to scikit-learn's linear models and forests, LightGBM and XGBoost, on tables from 500 x 30 to 24,000 x 200.
"""

from featsieve.costs.base import Cost

_CALL = 4e6
"""Cloning it, and its checks of the input."""
_CELL = 40.0
_TREE = 0.2e6
_TREE_CELL = 2.5


def estimator_fold_cost(rows: float, size: float, trees: int, slowness: float) -> Cost:
    """`slowness` is how many times longer than this a timed fit took."""
    fit = slowness * (_CALL + trees * _TREE + rows * size * (_CELL + trees * _TREE_CELL))
    return Cost(fit, fit, 0, 0)
