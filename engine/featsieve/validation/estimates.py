"""From the folds' held-out scores to one estimate for each subset, and to the paired difference between any two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.targets import Target
from featsieve.types import Floats
from featsieve.validation.held_out import CHOSEN, HeldOut, Scored

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A held-out score, and one replicate of it for each fold, whose spread shows how sure it is."""

    value: float
    replicates: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.replicates - other.replicates)


class Difference(NamedTuple):
    """How much better one subset does than another on the same held-out rows."""

    mean: float
    margin: float
    """Half the width of its 95% interval. Infinite where the rows are too few to tell."""


class HeldOutScores:
    """The estimates from a job's folds, or from its test set. Folds on which the chosen subset failed are left out."""

    def __init__(self, folds: Sequence[HeldOut], model: CrossValidated, target: Target) -> None:
        self.folds = [fold for fold in folds if fold.scores[CHOSEN].is_usable]
        self.failed_folds = len(folds) - len(self.folds)
        self.model = model
        self.target = target
        self.pooled = bool(self.folds) and all(fold.scores[CHOSEN].decisions is not None for fold in self.folds)

    @property
    def repeats(self) -> int:
        """How many rounds of folds there were."""
        return len({fold.predictions.repeat for fold in self.folds})

    def of(self, name: str) -> Estimate | None:
        """Of the chosen subset, the baseline or a rival. None unless every fold scored it."""
        return self._estimate([fold.scores.get(name) for fold in self.folds])

    def value_of(self, name: str) -> float | None:
        estimate = self.of(name)
        return estimate.value if estimate else None

    def by_size(self) -> dict[int, Estimate]:
        """Of each size that every fold scored, ascending."""
        paths = [dict(fold.by_size) for fold in self.folds]
        estimates = {size: self._estimate([path.get(size) for path in paths]) for size in sorted(paths[0])}
        return {size: estimate for size, estimate in estimates.items() if estimate}

    def gain_over(self, rival: str) -> Difference | None:
        """The chosen subset's score less the rival's. None where either has none."""
        ours = self.of(CHOSEN)
        theirs = self.of(rival)
        if ours is None or theirs is None:
            return None
        gain = ours - theirs
        return Difference(gain.value, self.margin(gain))

    def standard_error(self, estimate: Estimate) -> float:
        """Nadeau and Bengio's (2003), which allows for the training rows that folds share. It may be infinite."""
        replicates = estimate.replicates
        if len(replicates) < 2 or not np.isfinite(replicates).all():
            return math.inf
        return float(replicates.std(ddof=1) * math.sqrt(1 / len(replicates) + self._overlap()))

    def _overlap(self) -> float:
        """Test rows over training rows. A panel's folds test few rows, but share no less than other folds do."""
        if len(self.folds) == 1:
            return 0.0
        ratio = sum(fold.tested_rows for fold in self.folds) / sum(fold.trained_rows for fold in self.folds)
        return max(ratio, self.repeats / len(self.folds))

    def margin(self, estimate: Estimate) -> float:
        """Half the width of its 95% interval, by Student's t."""
        freedom = max(len(estimate.replicates) - 1, 1)
        return float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * self.standard_error(estimate)

    def _estimate(self, by_fold: Sequence[Scored | None]) -> Estimate | None:
        scored = [each for each in by_fold if each is not None]
        if not scored or len(scored) < len(by_fold):
            return None
        if self.pooled:
            return self._of_pooled(scored)
        scores = np.array([each.score for each in scored], float)
        if np.isnan(scores).any():
            return None
        if scored[0].without_parts is not None:
            return _jackknifed(scores[0], scored[0].without_parts)
        return Estimate(float(scores.mean()), scores)

    def _of_pooled(self, scored: Sequence[Scored]) -> Estimate | None:
        """Each round of folds is scored as one set of rows."""
        if any(each.decisions is None for each in scored):
            return None
        pairs = zip(self.folds, scored, strict=True)
        rounds = [self._of_round(list(own)) for _, own in groupby(pairs, lambda pair: pair[0].predictions.repeat)]
        value = float(np.mean([each.value for each in rounds]))
        if not math.isfinite(value):
            return None
        return Estimate(value, np.concatenate([each.replicates for each in rounds]))

    def _of_round(self, pairs: Sequence[tuple[HeldOut, Scored]]) -> Estimate:
        rows = [fold.pooled for fold, _ in pairs if fold.pooled]
        decisions = np.hstack([each.decisions for _, each in pairs if each.decisions is not None])
        truth = np.concatenate([each.truth for each in rows])
        weights = np.concatenate([each.weights for each in rows])
        fold_of = np.repeat(np.arange(len(rows)), [len(each.truth) for each in rows])
        measure = self.model.pooled_measure(list(self.target.classes))

        def score_without(fold: int | None) -> float:
            kept = np.flatnonzero(fold_of != fold)
            return measure.score(decisions.take(kept, axis=1), truth[kept], weights[kept]) if len(kept) else math.nan

        return _jackknifed(score_without(None), np.array([score_without(fold) for fold in range(len(rows))]))


def _jackknifed(whole: float, without_parts: Floats) -> Estimate:
    """Its replicates are Tukey's pseudo-values. For a mean over rows, they are the scores of parts of equal size."""
    parts = len(without_parts)
    return Estimate(float(whole), parts * whole - (parts - 1) * without_parts)
