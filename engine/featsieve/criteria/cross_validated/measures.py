"""Every `scoring`, for a batch of subsets at once. Each equals scikit-learn's scorer of the same name."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.compiled.jit import kernel
from featsieve.criteria.cross_validated.fold import Output
from featsieve.criteria.cross_validated.scorings import OF_CONFIDENCE, OF_NUMBERS, RANKING, Scoring
from featsieve.types import Floats, Ints

CustomScore = Callable[[Floats, NDArray[Any], Floats], float]
"""From one subset's probabilities, margins or predictions as classes x rows, the true labels and the rows' weights."""

_BLOCK = 256


@kernel
def _count(decisions: Floats, truth: Ints, weights: Floats, best: Floats, predicted: Ints, confusions: Floats) -> None:
    for move in range(len(decisions)):
        for start in range(0, len(truth), _BLOCK):
            count = min(_BLOCK, len(truth) - start)
            for row in range(count):
                best[row], predicted[row] = -math.inf, 0
            for label in range(decisions.shape[1]):
                own = decisions[move, label][start:]
                for row in range(count):
                    predicted[row] = label if own[row] > best[row] else predicted[row]
                    best[row] = own[row] if own[row] > best[row] else best[row]
            for row in range(count):
                confusions[move, truth[start + row], predicted[row]] += weights[start + row]
        if math.isnan(decisions[move, 0, 0]):
            confusions[move, 0, 0] = math.nan


def confusions_of(decisions: Floats, truth: Ints, weights: Floats) -> Floats:
    """Moves x true classes x predicted classes. Of classes with equal decisions, the first is predicted."""
    moves, classes, _ = decisions.shape
    confusions = np.zeros((moves, classes, classes))
    _count(decisions, truth, weights, np.empty(_BLOCK), np.empty(_BLOCK, np.int64), confusions)
    return confusions


@dataclass(frozen=True)
class Measure:
    scoring: Scoring
    output: Output
    positive: int
    costs: Floats
    custom: CustomScore | None = None

    def summary(self, decisions: Floats, truth: NDArray[Any], weights: Floats) -> Floats:
        """What `scores` needs of one fold, from its decisions: moves x classes x test rows."""
        if self.custom:
            answers = (
                decisions if self.output == "margins" or decisions.shape[1] == 1 else self._probabilities(decisions)
            )
            return np.array([np.nan if np.isnan(own[0, 0]) else self.custom(own, truth, weights) for own in answers])
        if self.scoring not in OF_NUMBERS + OF_CONFIDENCE:
            return confusions_of(decisions, truth, weights)
        with np.errstate(all="ignore"):
            if self.scoring in OF_NUMBERS:
                return self._of_numbers(decisions[:, 0], truth, weights)
            return self._of_confidence(decisions, truth, weights) + 0 * decisions[:, 0, 0]

    def scores(self, summaries: list[Floats]) -> Floats:
        """Folds x moves."""
        stacked = np.array(summaries)
        with np.errstate(all="ignore"):
            return stacked if stacked.ndim == 2 else self._of_confusions(stacked) + 0 * stacked[..., 0, 0]

    def score(self, decisions: Floats, truth: NDArray[Any], weights: Floats) -> float:
        """Of one subset's decisions on one fold."""
        return float(self.scores([self.summary(decisions[None], truth, weights)])[0, 0])

    def uninformed(self, labels: NDArray[Any], weights: Floats, classes: int, rows: int) -> Floats:
        """The decisions, for so many test rows, of a model that has seen the training labels and no feature."""
        if not classes:
            return np.full((1, rows), np.average(labels, weights=weights))
        priors = np.bincount(labels, weights, classes) / weights.sum()
        guess = priors if self.output == "probabilities" else np.log(np.maximum(priors, 1e-300))
        return np.tile(guess[:, None], rows)

    def _of_numbers(self, predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        errors = predicted - truth
        if self.scoring == "neg_mean_absolute_error":
            return -_mean(np.abs(errors), weights)
        squared = _mean(errors * errors, weights)
        if self.scoring != "r2":
            return -squared if self.scoring == "neg_mean_squared_error" else -np.sqrt(squared)
        if len(truth) < 2:
            return squared * np.nan
        variance = _mean((truth - _mean(truth, weights)) ** 2, weights)
        return 1 - squared / variance if np.ptp(truth) else (squared == 0) + 0 * squared

    def _of_confusions(self, confusions: Floats) -> Floats:
        right, true = confusions.diagonal(axis1=2, axis2=3), confusions.sum(axis=3)
        rows = true.sum(axis=2)
        if self.scoring == "accuracy":
            return np.asarray(right.sum(axis=2) / rows)
        if self.scoring == "neg_cost":
            return np.asarray(-(confusions * self.costs).sum(axis=(2, 3)) / rows)
        if self.scoring == "balanced_accuracy":
            return np.asarray(_ratio(right, true).sum(axis=2) / (true > 0).sum(axis=2))
        predicted = confusions.sum(axis=2)
        if self.scoring == "f1_macro":
            return np.asarray(_ratio(2 * right, true + predicted).sum(axis=2) / (true + predicted > 0).sum(axis=2))
        if self.scoring == "matthews_corrcoef":
            agreement = right.sum(axis=2) * rows - (true * predicted).sum(axis=2)
            spread = (rows**2 - (true**2).sum(axis=2)) * (rows**2 - (predicted**2).sum(axis=2))
            return _ratio(agreement, np.sqrt(spread * (spread > 1e-14 * rows**4)))
        among = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}[self.scoring]
        return _ratio(right, among)[..., self.positive] * (self.positive >= 0)

    def _of_confidence(self, decisions: Floats, truth: Ints, weights: Floats) -> Floats:
        classes = decisions.shape[1]
        if self.scoring not in RANKING:
            probabilities = self._probabilities(decisions)
            of_truth = np.ascontiguousarray(probabilities[:, truth, np.arange(len(truth))])
            if self.scoring == "neg_log_loss":
                tiny = np.finfo(float).eps
                return _mean(np.log(of_truth.clip(tiny, 1 - tiny)), weights)
            squares = (probabilities**2).sum(axis=1) - 2 * of_truth + 1
            return -_mean(squares, weights) / (2 if classes == 2 else 1)
        if classes == 2 and self.output in ("logits", "margins"):
            confidence = decisions - decisions[:, ::-1]
        else:
            confidence = self._probabilities(decisions)
        if self.scoring == "average_precision":
            return _ranking_scores(confidence[:, self.positive], truth == self.positive, weights, False)
        ranked = [1] if classes == 2 else np.unique(truth)
        areas = (_ranking_scores(confidence[:, label], truth == label, weights, True) for label in ranked)
        return sum(areas, np.zeros(len(decisions))) / len(ranked)

    def _probabilities(self, decisions: Floats) -> Floats:
        if self.output == "probabilities":
            return decisions
        highest = decisions.max(axis=1, keepdims=True)
        normaliser = np.log(np.exp(decisions - highest).sum(axis=1, keepdims=True)) + highest
        probabilities: Floats = np.exp(decisions - normaliser)
        return probabilities


def _mean(values: Floats, weights: Floats) -> Floats:
    """Along the last axis. Unlike a matrix product's, its rounding does not depend on how many rows there are."""
    return np.asarray((values * weights).sum(axis=-1) / weights.sum())


def _ratio(parts: Floats, wholes: Floats) -> Floats:
    return np.where(wholes > 0, parts / wholes, 0.0)


def _ranking_scores(confidence: Floats, positive: np.ndarray, weights: Floats, roc: bool) -> Floats:
    confidence = np.ascontiguousarray(confidence)
    scores = np.empty(len(confidence))
    _walk_ranking(confidence, confidence.argsort(axis=1), positive, weights, roc, scores)
    return scores


@kernel
def _walk_ranking(
    confidence: Floats, order: Ints, positive: np.ndarray, weights: Floats, roc: bool, scores: Floats
) -> None:
    """The area under the ROC curve, or else the average precision. Rows of equal confidence enter together."""
    for move in range(len(order)):
        hits, misses, earlier_hits, earlier_misses, area = 0.0, 0.0, 0.0, 0.0, 0.0
        for place in range(len(positive) - 1, -1, -1):
            row = order[move, place]
            hits += weights[row] * positive[row]
            misses += weights[row] * (not positive[row])
            if place == 0 or confidence[move, order[move, place - 1]] != confidence[move, row]:
                if roc:
                    area += (misses - earlier_misses) * (hits + earlier_hits) / 2
                elif hits:
                    area += (hits - earlier_hits) * hits / (hits + misses)
                earlier_hits, earlier_misses = hits, misses
        scores[move] = area / (hits * misses if roc else hits)
