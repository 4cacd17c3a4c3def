"""What a kind of target can say of held-out predictions, beside their score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from featsieve.result.survival import RiskGroup
from featsieve.result.validation import Errors
from featsieve.types import Array, Floats

_SHOWN_ROWS = 500


@dataclass(frozen=True)
class Predictions:
    """One fold's held-out rows."""

    truth: Array
    predicted: Array
    weights: Array
    repeat: int = 0
    """Which round of folds it is of. No row is held out twice in one round."""


class Details(TypedDict, total=False):
    """The fields of `ValidationResult` that only some kinds of target have."""

    labels: list[str]
    confusion: list[list[int]]
    recall: dict[str, float | None]
    errors: Errors
    risk_groups: list[RiskGroup]


def first_round(folds: Sequence[Predictions]) -> list[Predictions]:
    return [fold for fold in folds if fold.repeat == folds[0].repeat]


def class_details(classes: Sequence[str], folds: Sequence[Predictions]) -> Details:
    """The confusion matrix, and each class's recall."""
    count = len(classes)
    cells = np.concatenate([fold.truth * count + fold.predicted for fold in folds])
    confusion = np.bincount(cells, minlength=count**2).reshape(count, count).tolist()
    recall = {
        label: row[place] / sum(row) if any(row) else None
        for place, (label, row) in enumerate(zip(classes, confusion, strict=True))
    }
    return Details(labels=list(classes), confusion=confusion, recall=recall)


def error_details(folds: Sequence[Predictions], in_units: Callable[[Floats], Floats]) -> Details:
    """The errors of predicted numbers, in the target's own units, and some of the rows to plot."""
    folds = [replace(fold, truth=in_units(fold.truth), predicted=in_units(fold.predicted)) for fold in folds]
    errors = np.abs(np.concatenate([fold.predicted - fold.truth for fold in folds]))
    if not np.isfinite(errors).all():
        return Details()
    weights = np.concatenate([fold.weights for fold in folds])
    # As shares of the largest, the errors have squares that neither overflow nor vanish.
    largest = errors.max() or 1.0
    shares = errors / largest
    truth = np.concatenate([fold.truth for fold in first_round(folds)])
    predicted = np.concatenate([fold.predicted for fold in first_round(folds)])
    step = math.ceil(len(truth) / _SHOWN_ROWS)
    return Details(
        errors=Errors(
            root_mean_squared=largest * math.sqrt(np.average(shares**2, weights=weights)),
            mean_absolute=largest * np.average(shares, weights=weights),
            true=truth[::step].tolist(),
            predicted=[float(f"{number:.7g}") for number in predicted[::step]],
        )
    )
