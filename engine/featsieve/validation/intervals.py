"""How far an estimate may be out, at 95% confidence."""

import math

import numpy as np

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.types import Floats
from featsieve.validation.held_out import HeldOut

_NORMAL = 1.96
_BY_CLASS = ("balanced_accuracy", "f1_macro", "roc_auc")
_SHARES = ("accuracy", "f1", "precision", "recall", "average_precision", *_BY_CLASS)


def standard_error_of(scores: Floats, folds: list[HeldOut]) -> float:
    """Nadeau and Bengio's, which allows for the training rows that folds have in common."""
    overlap = sum(fold.tested_rows for fold in folds) / sum(fold.trained_rows for fold in folds)
    return float(scores.std(ddof=1) * math.sqrt(1 / len(scores) + overlap))


def margin_of(scores: Floats, folds: list[HeldOut]) -> float:
    """Half the width of the interval for the mean of one number from each fold."""
    if len(folds) == 1:
        return _NORMAL * (folds[0].standard_error or math.inf)
    # Student's quantile, by its expansion about the normal one.
    freedom = len(folds) - 1
    quantile = _NORMAL + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 3 / freedom**4
    return quantile * standard_error_of(scores, folds)


def interval_of(folds: list[HeldOut], judge: CrossValidated, rows: int, by_class: Floats) -> list[float] | None:
    """`rows` were held out, and so many of them were of each class."""
    scores = np.array([fold.score for fold in folds], float)
    mean, margin = float(scores.mean()), margin_of(scores, folds)
    if judge.scoring_name not in _SHARES:
        ceiling = math.inf if judge.ceiling is None else judge.ceiling
        return [mean - margin, min(mean + margin, ceiling)] if margin < math.inf else None
    # Wilson's interval, for as many rows as would give that margin. It stays honest where every row was right.
    held = by_class[by_class > 0]
    count = (
        rows
        if judge.scoring_name == "accuracy"
        else len(held) ** 2 / (1 / held).sum()
        if judge.scoring_name in _BY_CLASS
        else held.min()
    )
    variance = mean * (1 - mean)
    if 0 < margin < math.inf and variance:
        count = min(count, variance * (_NORMAL / margin) ** 2)
    pull = _NORMAL**2 / count
    centre, reach = mean + pull / 2, math.sqrt(pull * variance + pull**2 / 4)
    return [max((centre - reach) / (1 + pull), 0.0), min((centre + reach) / (1 + pull), 1.0)]
