"""Scores a chosen subset on held-out rows, and sums up the folds."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from featsieve.criteria.base import Shape
from featsieve.criteria.cross_validated.base import Classifier
from featsieve.criteria.cross_validated.measures import confusions_of
from featsieve.criteria.cross_validated.scorer import ClassifierScorer
from featsieve.data.design import Design
from featsieve.data.folds import Split
from featsieve.data.table import Table, TableInfo
from featsieve.evaluation.problem import worth_scoring
from featsieve.result import FoldResult, ValidationResult
from featsieve.subsets.moves import Moves
from featsieve.types import Floats


@dataclass(frozen=True)
class HeldOut:
    features: tuple[int, ...]
    score: float | None
    all_features: float | None
    baseline: float | None
    confusion: list[list[int]]


def with_test_rows(table: Table, test: Table) -> tuple[Table, Split]:
    """The table with the test rows after its own, matched by name. Its `info` stays that of the training rows."""
    place = {feature.name: index for index, feature in enumerate(test.info.features)}
    theirs = [place[feature.name] for feature in table.info.features]
    values, categories = test.take(np.array(theirs)), dict(table.categories)
    for feature, names in table.categories.items():
        test_names = test.categories.get(theirs[feature], [])
        categories[feature] = list(dict.fromkeys([*names, *test_names]))
        code_of = {name: code for code, name in enumerate(categories[feature])}
        codes = np.array([*(code_of[name] for name in test_names), np.nan])
        values[feature] = codes[np.nan_to_num(values[feature], nan=-1).astype(int)]
    known = [each.label for each in table.info.classes]
    labels = np.array([known.index(each.label) for each in test.info.classes])[test.labels]
    joined = Table(
        table.info, np.hstack([table.take(np.arange(len(theirs))), values]), np.append(table.labels, labels), categories
    )
    return joined, (np.arange(table.info.rows), np.arange(table.info.rows, len(joined.labels)))


def hold_out(
    judge: Classifier, design: Design, split: Split, features: tuple[int, ...], search_seconds: float
) -> HeldOut:
    """Train on the split's first rows and test on its others."""
    shape = Shape(len(design.labels), len(design.values), len(design.classes), 2)
    affordable = worth_scoring(judge.cost(shape, shape.columns), search_seconds, share=0.2)
    measure, truth = judge.measure(design.classes), design.labels[split[1]]

    def decide(chosen: tuple[int, ...] | range) -> Floats:
        part = design.on_features(chosen)
        scorer = ClassifierScorer(judge, part, [split])
        return next(scorer.decide(Moves.listing([scorer.every_column(part)])))[0]

    def score(decisions: Floats) -> float | None:
        value = float(measure.of_folds([(decisions, truth)])[0, 0])
        return value if np.isfinite(value) else None

    decisions = decide(features)
    priors = np.bincount(design.labels[split[0]], minlength=len(design.classes)) / len(split[0])
    guess = priors if judge.output == "probabilities" else np.log(np.maximum(priors, 1e-300))
    return HeldOut(
        features,
        score(decisions),
        score(decide(range(len(design.starts) - 1))) if affordable else None,
        score(np.tile(guess[None, :, None], (1, 1, len(truth)))),
        np.nan_to_num(confusions_of(decisions, truth)[0]).astype(int).tolist(),
    )


def summarise(folds: list[HeldOut], judge: Classifier, info: TableInfo) -> ValidationResult:
    """Of folds that each have a score."""
    names, labels = [feature.name for feature in info.features], [each.label for each in info.classes]
    scores = np.array([fold.score for fold in folds], float)
    chosen = Counter(feature for fold in folds for feature in fold.features)
    confusion = np.sum([fold.confusion for fold in folds], axis=0)
    right, true = confusion.diagonal().tolist(), confusion.sum(axis=1).tolist()
    return ValidationResult(
        score=float(scores.mean()),
        std=float(scores.std()),
        all_features=_mean([fold.all_features for fold in folds]),
        stability=_stability(np.array(list(chosen.values())), len(folds), len(names)),
        frequency={names[f]: chosen[f] / len(folds) for f in sorted(chosen, key=lambda f: (-chosen[f], f))},
        classifier=judge.name,
        scoring=judge.scoring or "accuracy",
        folds=[
            FoldResult(features=[names[f] for f in fold.features], score=score, all_features=fold.all_features)
            for fold, score in zip(folds, scores.tolist(), strict=True)
        ],
        labels=labels,
        confusion=confusion.tolist(),
        recall={label: hits / rows if rows else None for label, hits, rows in zip(labels, right, true, strict=True)},
        baseline=_mean([fold.baseline for fold in folds]),
    )


def _mean(values: list[float | None]) -> float | None:
    return None if None in values else float(np.array(values, float).mean())


def _stability(times_chosen: np.ndarray, folds: int, features: int) -> float | None:
    """Nogueira, Sechidis and Brown's index: 1 less the choices' variance over that of choosing at random."""
    shares = times_chosen / folds
    density = shares.sum() / features
    if folds < 2 or density >= 1:
        return None
    variance = folds / (folds - 1) * (shares * (1 - shares)).sum() / features
    return float(1 - variance / (density * (1 - density)))
