"""Sums up the held-out scores: the estimate, how sure it is, and what a reader should be told of it."""

import math
from collections import Counter, defaultdict

import numpy as np

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.result import Errors, FoldResult, SizeScore, ValidationResult
from featsieve.validation.held_out import SHOWN_ROWS, HeldOut
from featsieve.validation.intervals import interval_of, margin_of, standard_error_of

_WORTH_SAYING = 0.02
"""The least gap between two scores that matters, as a share of the way from chance to the better one."""


def summarise(
    folds: list[HeldOut], repeats: int, judge: CrossValidated, info: TableInfo, labels: list[str]
) -> ValidationResult:
    """Of folds that each have a score."""
    names, scores = [feature.name for feature in info.features], np.array([fold.score for fold in folds], float)
    chosen = Counter(feature for fold in folds for feature in fold.features)
    confusion = np.sum([fold.confusion for fold in folds], axis=0).reshape(len(labels), len(labels)).astype(int)
    right, true = confusion.diagonal().tolist(), confusion.sum(axis=1).tolist()
    rows = sum(fold.tested_rows for fold in folds) // repeats
    return ValidationResult(
        score=float(scores.mean()),
        interval=interval_of(folds, judge, rows, np.array(true) / repeats),
        std=float(scores.std()),
        all_features=_mean([fold.all_features for fold in folds]),
        simple_ranking=_mean([fold.simple_ranking for fold in folds]),
        by_size=_by_size(folds),
        rows=rows,
        stability=_stability(np.array(list(chosen.values())), len(folds), len(names)),
        frequency={names[f]: chosen[f] / len(folds) for f in sorted(chosen, key=lambda f: (-chosen[f], f))},
        classifier=judge.name,
        scoring=judge.scoring_name,
        folds=[
            FoldResult(features=[names[f] for f in fold.features], score=score, all_features=fold.all_features)
            for fold, score in zip(folds, scores.tolist(), strict=True)
        ],
        labels=labels,
        confusion=confusion.tolist(),
        recall={label: hits / rows if rows else None for label, hits, rows in zip(labels, right, true, strict=True)},
        baseline=_mean([fold.baseline for fold in folds]),
        errors=None if labels else _errors(folds[: max(len(folds) // repeats, 1)], folds),
    )


def warnings_about(found: ValidationResult, folds: list[HeldOut]) -> list[str]:
    """Where a simpler choice does clearly better, and where nothing beats chance."""
    warnings = []
    rivals = {
        "All the features together": [fold.all_features for fold in folds],
        "As many features ranked one by one": [fold.simple_ranking for fold in folds],
    }
    for name, scores in rivals.items():
        if (theirs := _mean(scores)) is not None:
            gaps = np.array(scores, float) - [fold.score or 0.0 for fold in folds]
            matters = _WORTH_SAYING * abs(theirs - (found.baseline or 0))
            if gaps.mean() > max(margin_of(gaps, folds), matters):
                warnings.append(f"{name} do clearly better on held-out rows: {theirs:.4g} against {found.score:.4g}.")
    if found.interval and found.baseline is not None and found.interval[0] <= found.baseline:
        subject = "The chosen features do not beat" if warnings else "Nothing here beats"
        warnings.append(
            f"{subject} chance: guessing scores {found.baseline:.4g}, and the held-out score's interval, "
            f"{found.interval[0]:.4g} to {found.interval[1]:.4g}, is not above that."
        )
    return warnings


def _mean(values: list[float | None]) -> float | None:
    return None if None in values else float(np.array(values, float).mean())


def _by_size(folds: list[HeldOut]) -> list[SizeScore]:
    scores: dict[int, list[float]] = defaultdict(list)
    for size, score in (pair for fold in folds for pair in fold.by_size):
        scores[size].append(score)
    shared = {size: np.array(own) for size, own in sorted(scores.items()) if len(own) == len(folds)}
    return [
        SizeScore(size=size, score=own.mean(), standard_error=standard_error_of(own, folds) if len(own) > 1 else None)
        for size, own in shared.items()
        if len(shared) > 1
    ]


def _errors(first_round: list[HeldOut], folds: list[HeldOut]) -> Errors:
    squared, absolute = np.average(
        [fold.errors for fold in folds], axis=0, weights=[fold.tested_rows for fold in folds]
    )
    shown = [pair for fold in first_round for pair in fold.shown]
    shown = shown[:: (len(shown) - 1) // SHOWN_ROWS + 1 or 1]
    return Errors(
        root_mean_squared=math.sqrt(squared),
        mean_absolute=absolute,
        true=[true for true, _ in shown],
        predicted=[float(f"{predicted:.7g}") for _, predicted in shown],
    )


def _stability(times_chosen: np.ndarray, folds: int, features: int) -> float | None:
    """Nogueira, Sechidis and Brown's index: 1 less the choices' variance over that of choosing at random."""
    shares = times_chosen / folds
    density = shares.sum() / features
    if folds < 2 or not 0 < density < 1:
        return None
    variance = folds / (folds - 1) * (shares * (1 - shares)).sum() / features
    return float(1 - variance / (density * (1 - density)))
