"""Scores a selection on the rows that were held out from it, beside what simpler choices would have scored."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Samples, Split
from featsieve.planning.estimates import TrialPlan
from featsieve.steps import Steps
from featsieve.subsets.moves import Subset
from featsieve.subsets.space import Space
from featsieve.types import Floats

SHOWN_ROWS = 500
_JACKKNIFE_PARTS = 30


@dataclass(frozen=True)
class HeldOut:
    features: tuple[int, ...]
    score: float | None
    all_features: float | None
    simple_ranking: float | None
    baseline: float | None
    by_size: list[tuple[int, float]]
    trained_rows: int
    tested_rows: int
    standard_error: float | None = None
    """Of `score`, from the rows alone. Only a test set needs it, since folds show their own spread."""
    confusion: list[list[int]] = field(default_factory=list)
    errors: tuple[float, float] = (0.0, 0.0)
    """For regression: the mean squared error and the mean absolute error."""
    shown: list[tuple[float, float]] = field(default_factory=list)
    """For regression: some rows' targets and predictions."""


@dataclass(frozen=True)
class Choice:
    """What a selection found, in the units of its space."""

    space: Space
    units: Subset
    path: list[Subset]


def hold_out(
    judge: CrossValidated, design: Design, split: Split, choice: Choice, plan: TrialPlan, alone: bool
) -> Steps[HeldOut]:
    """Train on the split's first rows and test on its others. `alone` says that there are no other folds."""
    space, usable = choice.space, judge.usable_columns(design)
    split = judge.cv.sampled(design.samples, split)

    def columns_of(units: Subset) -> np.ndarray:
        return np.intersect1d(design.columns_of(space.features(units)), usable)

    trial = yield from judge.trial(design, split, columns_of(choice.units))
    known = {columns_of(choice.units).tobytes(): _finite(trial.score(None))}

    def score(columns: np.ndarray) -> Steps[float | None]:
        if columns.tobytes() not in known:
            yield
            known[columns.tobytes()] = _finite((yield from judge.trial(design, split, columns)).score(None))
        return known[columns.tobytes()]

    by_size = []
    for units in choice.path:
        if len(units) in plan.sizes and (own := (yield from score(columns_of(units)))) is not None:
            by_size.append((len(units) + space.included, own))
    ranked = space.fill(space.most_relevant(space.count), len(choice.units))
    tested = design.samples.take(split[1])
    shares = tested.row_weights / (tested.row_weights.sum() or 1)
    truth, errors = design.labels[split[1]], np.zeros(len(tested))
    if not design.classes:
        errors = trial.predicted - truth
    shown = (
        slice(None, None, len(truth) // SHOWN_ROWS + 1)
        if not design.classes and np.isfinite(errors).all()
        else slice(0)
    )
    return HeldOut(
        space.features(choice.units),
        (yield from score(columns_of(choice.units))),
        (yield from score(columns_of(tuple(range(space.count))))) if plan.all_features else None,
        (yield from score(columns_of(ranked))),
        (yield from score(usable[:0])),
        by_size,
        len(split[0]),
        len(split[1]),
        _finite(_jackknife(trial.score, tested)) if alone else None,
        _confusion(truth, trial.predicted, len(design.classes)),
        (_finite(shares @ errors**2) or 0.0, _finite(shares @ np.abs(errors)) or 0.0),
        list(zip(truth[shown].tolist(), trial.predicted[shown].tolist(), strict=True)),
    )


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None


def _confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> list[list[int]]:
    if not classes:
        return []
    counts: list[list[int]] = (
        np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, -1).tolist()
    )
    return counts


def _jackknife(score: Callable[[Floats], float], tested: Samples) -> float:
    """The standard error of a score, from how it moves as each part of the rows is left out. Groups stay whole."""
    blocks = np.arange(len(tested)) if tested.blocks is None else np.unique(tested.blocks, return_inverse=True)[1]
    count = min(int(blocks.max()) + 1, _JACKKNIFE_PARTS)
    parts = np.random.default_rng(0).permutation(int(blocks.max()) + 1)[blocks] % count
    scores = np.array([score(1.0 * (parts != part)) for part in range(count)])
    return float(np.sqrt((count - 1) * scores.var())) if count > 2 else np.nan
