"""What a fold of the Cox model costs. These are rough estimates."""

from featsieve.costs.base import Cost

_ROW_NS = 4.0
_CELL_NS = 1.5
_PRODUCT_NS = 0.06
"""These three make one round of Newton's method: for each row, each cell, and each row and pair of columns."""
_FACTORING_NS = 0.1
"""For each triple of columns."""
_WARM_ROUNDS = 3
_COLD_ROUNDS = 6
_CONCORDANCE_ROW_NS = 50
_BATCH_NS = 80e3


def cox_fold_cost(train: float, test: float, size: float) -> Cost:
    """In nanoseconds, with its concordance."""
    one_round = train * (_ROW_NS + _CELL_NS * size + _PRODUCT_NS * size**2) + _FACTORING_NS * size**3
    scoring = test * _CONCORDANCE_ROW_NS
    return Cost(
        edit=_WARM_ROUNDS * one_round + scoring,
        fresh=_COLD_ROUNDS * one_round + scoring,
        batch=_COLD_ROUNDS * one_round + _BATCH_NS,
        memory=8 * (train * (size + 12) + size**2),
    )
