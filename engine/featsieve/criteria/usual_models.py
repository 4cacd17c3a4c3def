"""The models that compete where a caller names none: linear ones, a local one and boosting."""

from typing import assert_never

from featsieve.criteria.any_model import AnyModel
from featsieve.criteria.base import Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.models.cox import Cox
from featsieve.criteria.models.histogram_boosting import HistogramBoosting
from featsieve.criteria.models.knn import Knn
from featsieve.criteria.models.lda import Lda
from featsieve.criteria.models.linear import Linear
from featsieve.criteria.models.logistic import Logistic
from featsieve.data.rows.folds import CrossValidation
from featsieve.data.table import TableInfo

_RIDGES = (1e-4, 0.02, 0.5)
_COX_RIDGES = (0.005, 0.1, 2.0)
"""For each row. They span spectra, which need almost no penalty, to genes, which need much."""
_LOGISTIC_PRICES = (1.0, 0.03)
_WEIGHT_RANGE = 1e7
_GREATEST_TOTAL_WEIGHT = 1e11
"""These keep the penalties within what the criteria accept."""
_MOST_LOGISTIC_CLASSES = 4
"""With more, logistic regression takes up to a hundred times as long as LDA."""
_NEIGHBOURS = 7
_TALL_ROWS = 2000
"""From here on, more and larger trees are worth their time."""
_EVIDENCE_A_LEAF = 20
_LEAVES_THAT_MUST_FIT = 20
"""However rare a class is, a leaf stays small enough for a tree to have so many."""

_USUAL_COLUMNS = 40
_SECONDS_A_CELL = 6e-8
_SHORTEST_FIT = 0.035
_LONGEST_FIT = 0.4
"""A job makes some hundreds of fits, so each gets this many seconds, in step with the table's cells."""
_FEWEST_ROWS = 2000
_FEWEST_RARE_ROWS = 50
"""However slow a model is, it trains on this many rows, and on enough to hold this many of the rarest class."""


def usual_models(info: TableInfo, criterion: CrossValidated) -> list[AnyModel]:
    """The plainest first, since a tie goes to the earlier. Each trains on as many rows as its speed allows."""
    shape = Shape.of(info)
    models = [*_linear_models(info), Knn(neighbors=_NEIGHBOURS), _booster(info)]
    for model in models:
        if criterion.scoring == "balanced_accuracy" and isinstance(model, Logistic | HistogramBoosting):
            model.class_weight = "balanced"
        if criterion.cv.kind != "leave_one_out":
            model.cv = CrossValidation(max_rows=_affordable_rows(model, info, shape))
    return models


def _linear_models(info: TableInfo) -> list[AnyModel]:
    """Their penalties grow with the weights, so that the weights' unit changes nothing."""
    weight = min(max(info.mean_weight or 1.0, 1 / _WEIGHT_RANGE), _WEIGHT_RANGE)
    total = min(weight * info.rows, _GREATEST_TOTAL_WEIGHT)
    match info.task:
        case "regression":
            return [Linear(alpha=_rounded(ridge * total)) for ridge in _RIDGES]
        case "survival":
            return [Cox(alpha=_rounded(ridge * total)) for ridge in _COX_RIDGES]
        case "classification":
            if len(info.classes) <= _MOST_LOGISTIC_CLASSES:
                return [Logistic(C=_rounded(price / weight)) for price in _LOGISTIC_PRICES]
            return [Logistic(C=_rounded(min(_LOGISTIC_PRICES) / weight))] if info.row_weight else [Lda()]
    assert_never(info.task)


def _booster(info: TableInfo) -> HistogramBoosting:
    if info.rows >= _TALL_ROWS:
        # The evidence is in the rows outside the largest class, so a leaf should hold some of those.
        largest = max((each.count for each in info.classes), default=0)
        evidence = min(2 * (info.rows - largest), info.rows)
        leaf_rows = min(round(_EVIDENCE_A_LEAF * info.rows / evidence), info.rows // _LEAVES_THAT_MUST_FIT)
        is_even = 2 * evidence > info.rows
        return HistogramBoosting(num_leaves=16 if is_even else 8, min_samples_leaf=leaf_rows)
    leaf_rows = min(max(info.rows // 10, 2), 10)
    return HistogramBoosting(n_estimators=60, learning_rate=0.15, num_leaves=12, min_samples_leaf=leaf_rows)


def _affordable_rows(model: AnyModel, info: TableInfo, shape: Shape) -> int | None:
    """None for all of them."""
    rows = float(info.rows)
    fewest = _fewest_rows(info)
    while rows > fewest and _fit_seconds(model, shape, rows) > _allowed_seconds(shape):
        rows *= 0.9
    # A fold trains on four fifths of the rows, so a smaller cut would hardly be one.
    return None if rows > 0.7 * info.rows else int(_rounded(max(rows, fewest)))


def _fewest_rows(info: TableInfo) -> float:
    rarest = min((each.count for each in info.classes), default=info.rows)
    return max(_FEWEST_ROWS, _FEWEST_RARE_ROWS * info.rows / max(rarest, _FEWEST_RARE_ROWS / 2))


def _fit_seconds(model: AnyModel, shape: Shape, rows: float) -> float:
    return model.trial_cost(shape, rows, rows / 4, min(shape.columns, _USUAL_COLUMNS))[0]


def _allowed_seconds(shape: Shape) -> float:
    return min(max(shape.rows * shape.columns * _SECONDS_A_CELL, _SHORTEST_FIT), _LONGEST_FIT)


def _rounded(value: float) -> float:
    """To two digits, so that a spec reads well."""
    return float(f"{value:.2g}")
