"""Every `scoring`, for a batch of subsets at once. Each equals scikit-learn's scorer of the same name."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.criteria.cross_validated.fold import Output
from featsieve.criteria.cross_validated.ranking_measures import average_precision, concordance, roc_auc
from featsieve.criteria.cross_validated.scorings import OF_CONFIDENCE, OF_NUMBERS, RANKING, Scoring
from featsieve.targets import Labels, Target
from featsieve.types import Floats, Ints

CustomScore = Callable[[Floats, Labels, Floats], float]
"""From one subset's probabilities, margins or predictions as classes x rows, the true labels and the rows' weights."""

_BLOCK_ROWS = 256
"""So many rows' leading classes stay in the fastest cache while every class is compared with them."""
_LEAST_MEAN_SHARE = 0.01
"""A deviance is undefined for a prediction that is not positive, which counts as this share of the target's mean.
To fail such subsets, as scikit-learn does, would leave a linear model only those that predict next to nothing."""


@kernel
def _count(decisions: Floats, truth: Ints, weights: Floats, best: Floats, predicted: Ints, confusions: Floats) -> None:
    for move in range(len(decisions)):
        for start in range(0, len(truth), _BLOCK_ROWS):
            count = min(_BLOCK_ROWS, len(truth) - start)
            for row in range(count):
                best[row] = -math.inf
                predicted[row] = 0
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
    _count(decisions, truth, weights, np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.int64), confusions)
    return confusions


@dataclass(frozen=True)
class Measure:
    """A scoring, with all that it needs to score one model's decisions."""

    scoring: Scoring
    output: Output
    positive: int
    """The class that a scoring of one class is about, or -1 where the rows have none of it."""
    costs: Floats
    custom: CustomScore | None = None

    def summary(self, decisions: Floats, truth: Labels, weights: Floats) -> Floats:
        """What `scores` needs of one fold, from its decisions: moves x classes x test rows."""
        if self.custom:
            return self._of_custom(self.custom, decisions, truth, weights)
        with np.errstate(all="ignore"):
            if self.scoring in OF_NUMBERS:
                return self._of_numbers(decisions[:, 0], truth, weights)
            if self.scoring in OF_CONFIDENCE:
                return _unless_failed(self._of_confidence(decisions, truth, weights), decisions)
            if self.scoring == "concordance":
                return _unless_failed(concordance(decisions[:, 0], truth, weights), decisions)
        return confusions_of(decisions, truth, weights)

    def scores(self, summaries: list[Floats]) -> Floats:
        """Folds x moves."""
        stacked = np.array(summaries)
        if stacked.ndim == 2:
            return stacked
        with np.errstate(all="ignore"):
            return _unless_failed(self._of_confusions(stacked), stacked)

    def score(self, decisions: Floats, truth: Labels, weights: Floats) -> float:
        """Of one subset's decisions on one fold."""
        return float(self.scores([self.summary(decisions[None], truth, weights)])[0, 0])

    def baseline(self, target: Target, labels: Labels, weights: Floats, rows: int) -> Floats:
        """The decisions, for so many test rows, of a model that has seen these labels and no feature."""
        answers = target.uninformed(labels, weights)
        if self.output != "probabilities" and len(answers) > 1:
            answers = np.log(np.maximum(answers, 1e-300))
        return np.tile(answers[:, None], rows)

    def _of_custom(self, custom: CustomScore, decisions: Floats, truth: Labels, weights: Floats) -> Floats:
        if self.output != "margins" and decisions.shape[1] > 1:
            decisions = self._probabilities(decisions)
        return np.array([np.nan if np.isnan(own[0, 0]) else custom(own, truth, weights) for own in decisions])

    def _of_numbers(self, predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        match self.scoring:
            case "neg_mean_absolute_error":
                return -_mean(np.abs(predicted - truth), weights)
            case "neg_mean_squared_error":
                return -_mean_square(predicted - truth, weights)
            case "neg_root_mean_squared_error":
                return -np.sqrt(_mean_square(predicted - truth, weights))
            case "neg_root_mean_squared_log_error":
                # A prediction that has no logarithm counts as 0.
                logarithms = np.log1p(np.where(predicted <= -1, 0.0, predicted))
                return -np.sqrt(_mean_square(logarithms - np.log1p(truth), weights))
            case "neg_mean_poisson_deviance":
                means = _positive(predicted, truth, weights)
                surprise = np.where(truth == 0, 0.0, truth * np.log(truth / means))
                return -2 * _mean(surprise - truth + means, weights)
            case "neg_mean_gamma_deviance":
                ratios = truth / _positive(predicted, truth, weights)
                return -2 * _mean(ratios - np.log(ratios) - 1, weights)
        return _r2(predicted, truth, weights)

    def _of_confusions(self, confusions: Floats) -> Floats:
        right = confusions.diagonal(axis1=2, axis2=3)
        true = confusions.sum(axis=3)
        rows = true.sum(axis=2)
        if self.scoring == "accuracy":
            return np.asarray(right.sum(axis=2) / rows)
        if self.scoring == "neg_cost":
            return np.asarray(-(confusions * self.costs).sum(axis=(2, 3)) / rows)
        if self.scoring == "balanced_accuracy":
            return np.asarray(_ratio(right, true).sum(axis=2) / np.count_nonzero(true, axis=2))
        predicted = confusions.sum(axis=2)
        if self.scoring == "f1_macro":
            met = true + predicted
            return np.asarray(_ratio(2 * right, met).sum(axis=2) / np.count_nonzero(met, axis=2))
        if self.scoring == "matthews_corrcoef":
            agreement = right.sum(axis=2) * rows - (true * predicted).sum(axis=2)
            spread = (rows**2 - (true**2).sum(axis=2)) * (rows**2 - (predicted**2).sum(axis=2))
            is_rounding = spread <= 1e-14 * rows**4
            return _ratio(agreement, np.sqrt(np.where(is_rounding, 0.0, spread)))
        if self.positive < 0:
            return np.zeros(rows.shape)
        among = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}[self.scoring]
        return _ratio(right, among)[..., self.positive]

    def _of_confidence(self, decisions: Floats, truth: Ints, weights: Floats) -> Floats:
        if self.scoring not in RANKING:
            return self._of_probabilities(self._probabilities(decisions), truth, weights)
        is_binary = decisions.shape[1] == 2
        if is_binary and self.output in ("logits", "margins"):
            confidence = decisions - decisions[:, ::-1]
        else:
            confidence = self._probabilities(decisions)
        if self.scoring == "average_precision":
            return average_precision(confidence[:, self.positive], truth == self.positive, weights)
        ranked = [1] if is_binary else np.unique(truth)
        areas = (roc_auc(confidence[:, label], truth == label, weights) for label in ranked)
        return sum(areas, np.zeros(len(decisions))) / len(ranked)

    def _of_probabilities(self, probabilities: Floats, truth: Ints, weights: Floats) -> Floats:
        of_truth = np.ascontiguousarray(probabilities[:, truth, np.arange(len(truth))])
        if self.scoring == "neg_log_loss":
            tiny = np.finfo(float).eps
            return _mean(np.log(of_truth.clip(tiny, 1 - tiny)), weights)
        brier = _mean((probabilities**2).sum(axis=1) - 2 * of_truth + 1, weights)
        # For two classes, scikit-learn counts the error of one.
        return -brier / 2 if probabilities.shape[1] == 2 else -brier

    def _probabilities(self, decisions: Floats) -> Floats:
        if self.output == "probabilities":
            return decisions
        highest = decisions.max(axis=1, keepdims=True)
        normaliser = np.log(np.exp(decisions - highest).sum(axis=1, keepdims=True)) + highest
        probabilities: Floats = np.exp(decisions - normaliser)
        return probabilities


def _unless_failed(scores: Floats, answers: Floats) -> Floats:
    """NaN for each subset whose fit failed, which the first cell of its decisions or confusions tells."""
    return np.where(np.isfinite(answers[..., 0, 0]), scores, np.nan)


def _mean(values: Floats, weights: Floats) -> Floats:
    """Along the last axis. Unlike a matrix product's, its rounding does not depend on how many rows there are."""
    return np.asarray((values * weights).sum(axis=-1) / weights.sum())


def _mean_square(values: Floats, weights: Floats) -> Floats:
    return _mean(values * values, weights)


def _r2(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    if len(truth) < 2:
        return np.full(len(predicted), np.nan)
    error = _mean_square(predicted - truth, weights)
    if np.ptp(truth):
        return 1 - error / _mean_square(truth - _mean(truth, weights), weights)
    # As in scikit-learn, a constant target scores 1 where it is met exactly, and 0 otherwise.
    return np.select([error == 0, np.isfinite(error)], [1.0, 0.0], np.nan)


def _positive(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    return np.where(predicted <= 0, _LEAST_MEAN_SHARE * _mean(truth, weights), predicted)


def _ratio(parts: Floats, wholes: Floats) -> Floats:
    return np.where(wholes > 0, parts / wholes, 0.0)
