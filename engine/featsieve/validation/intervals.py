"""The 95% confidence interval of the estimate."""

import math

import numpy as np
from scipy.special import ndtri

from featsieve.validation.estimates import CONFIDENCE, Estimate, HeldOutScores

_NORMAL_QUANTILE = float(ndtri((1 + CONFIDENCE) / 2))
_MEANS_OVER_CLASSES = ("balanced_accuracy", "f1_macro", "roc_auc")
_SHARES = ("accuracy", "f1", "precision", "recall", "average_precision", *_MEANS_OVER_CLASSES)
_OF_INDEPENDENT_BLOCKS = ("stratified", "shuffled", "group")
_MOST_DESIGN_EFFECT = 4.5
"""Five folds of independent rows cost this factor on average: 2.25 for their overlap, and 2 for Student's t. A greater
one comes of a fold that strayed by chance, as the one with all of a few errors does."""


def interval_of(estimate: Estimate, scores: HeldOutScores) -> list[float] | None:
    """Its low end and its high end. None where the rows are too few."""
    margin = scores.margin(estimate)
    if scores.model.scoring_name in _SHARES:
        return _wilson_interval(estimate.value, _effective_rows(estimate.value, margin, scores))
    if math.isinf(margin):
        return None
    ceiling = scores.model.ceiling
    high = estimate.value + margin
    return [estimate.value - margin, high if ceiling is None else min(high, ceiling)]


def _effective_rows(share: float, margin: float, scores: HeldOutScores) -> float:
    """How many independent rows would give this share that margin, and at most as many as the share rests on."""
    rows = _rows_behind(scores)
    blocks = rows * sum(fold.tested_blocks for fold in scores.folds) / sum(fold.tested_rows for fold in scores.folds)
    variance = share * (1 - share)
    if variance <= 0 or not 0 < margin < math.inf:
        # The folds show no spread to go by, so a unit counts as one row.
        return blocks
    effective = min(rows, variance * (_NORMAL_QUANTILE / margin) ** 2)
    if scores.model.cv.kind in _OF_INDEPENDENT_BLOCKS:
        return max(effective, blocks / _MOST_DESIGN_EFFECT)
    return effective


def _rows_behind(scores: HeldOutScores) -> float:
    """In one round of folds. A scoring that weighs classes alike rests mostly on the smallest."""
    by_class = np.bincount(np.concatenate([fold.predictions.truth for fold in scores.folds])) / scores.repeats
    by_class = by_class[by_class > 0]
    if scores.model.scoring_name == "accuracy":
        return float(by_class.sum())
    if scores.model.scoring_name in _MEANS_OVER_CLASSES:
        return float(len(by_class) ** 2 / (1 / by_class).sum())
    return float(by_class.min())


def _wilson_interval(share: float, rows: float) -> list[float]:
    """Wilson's (1927), which stays honest where every row was right."""
    pull = _NORMAL_QUANTILE**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return [max(centre - reach, 0.0), min(centre + reach, 1.0)]
