"""Every `scoring`, for a batch of subsets at once. Each equals scikit-learn's scorer of the same name."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.criteria.cross_validated.fold import Output, Scoring
from featsieve.types import Floats, Ints

_BLOCK = 256


@kernel
def _count(decisions: Floats, truth: Ints, best: Floats, predicted: Ints, confusions: Floats) -> None:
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
                confusions[move, truth[start + row], predicted[row]] += 1
        if math.isnan(decisions[move, 0, 0]):
            confusions[move, 0, 0] = math.nan


def confusions_of(decisions: Floats, truth: Ints) -> Floats:
    """Moves x true classes x predicted classes. Of classes with equal decisions, the first is predicted."""
    moves, classes, _ = decisions.shape
    confusions = np.zeros((moves, classes, classes))
    _count(decisions, truth, np.empty(_BLOCK), np.empty(_BLOCK, np.int64), confusions)
    return confusions


@dataclass(frozen=True)
class Measure:
    scoring: Scoring
    output: Output
    positive: int
    costs: Floats

    def of_folds(self, folds: Iterable[tuple[Floats, Ints]]) -> Floats:
        """Folds x moves, from each fold's decisions and true classes."""
        with np.errstate(all="ignore"):
            if self.scoring not in ("neg_log_loss", "roc_auc", "average_precision"):
                return self._of_confusions(np.array([confusions_of(*fold) for fold in folds]))
            scores = [self._of_confidence(decisions, truth) + 0 * decisions[:, 0, 0] for decisions, truth in folds]
        return np.array(scores)

    def _of_confusions(self, confusions: Floats) -> Floats:
        right, true = confusions.diagonal(axis1=2, axis2=3), confusions.sum(axis=3)
        rows = true.sum(axis=2)
        if self.scoring == "accuracy":
            scores = right.sum(axis=2) / rows
        elif self.scoring == "neg_cost":
            scores = -(confusions * self.costs).sum(axis=(2, 3)) / rows
        elif self.scoring == "balanced_accuracy":
            scores = (right / np.maximum(true, 1)).sum(axis=2) / (true > 0).sum(axis=2)
        elif self.scoring == "f1_macro":
            either = true + confusions.sum(axis=2)
            scores = (2 * right / np.maximum(either, 1)).sum(axis=2) / (either > 0).sum(axis=2)
        else:
            predicted = confusions.sum(axis=2)
            agreement = right.sum(axis=2) * rows - (true * predicted).sum(axis=2)
            spread = (rows**2 - (true**2).sum(axis=2)) * (rows**2 - (predicted**2).sum(axis=2))
            scores = agreement / np.sqrt(np.maximum(spread, 1))
        return np.asarray(scores)

    def _of_confidence(self, decisions: Floats, truth: Ints) -> Floats:
        if self.scoring == "neg_log_loss":
            tiny = np.finfo(float).eps
            of_truth = np.ascontiguousarray(self._probabilities(decisions)[:, truth, np.arange(len(truth))])
            losses: Floats = np.log(of_truth.clip(tiny, 1 - tiny)).mean(axis=1)
            return losses
        if decisions.shape[1] == 2 and self.output in ("logits", "margins"):
            confidence = decisions - decisions[:, ::-1]
        else:
            confidence = self._probabilities(decisions)
        if self.scoring == "average_precision":
            return _ranking_scores(confidence[:, self.positive], truth == self.positive, False)
        ranked = [1] if decisions.shape[1] == 2 else np.unique(truth)
        areas = (_ranking_scores(confidence[:, label], truth == label, True) for label in ranked)
        return sum(areas, np.zeros(len(decisions))) / len(ranked)

    def _probabilities(self, decisions: Floats) -> Floats:
        if self.output == "probabilities":
            return decisions
        highest = decisions.max(axis=1, keepdims=True)
        normaliser = np.log(np.exp(decisions - highest).sum(axis=1, keepdims=True)) + highest
        probabilities: Floats = np.exp(decisions - normaliser)
        return probabilities


def _ranking_scores(confidence: Floats, positive: np.ndarray, roc: bool) -> Floats:
    confidence = np.ascontiguousarray(confidence)
    scores = np.empty(len(confidence))
    _walk_ranking(confidence, confidence.argsort(axis=1), positive, roc, scores)
    return scores


@kernel
def _walk_ranking(confidence: Floats, order: Ints, positive: np.ndarray, roc: bool, scores: Floats) -> None:
    """The area under the ROC curve, or else the average precision. Rows of equal confidence enter together."""
    for move in range(len(order)):
        hits, misses, earlier_hits, earlier_misses, area = 0.0, 0.0, 0.0, 0.0, 0.0
        for place in range(len(positive) - 1, -1, -1):
            row = order[move, place]
            hits += positive[row]
            misses += not positive[row]
            if place == 0 or confidence[move, order[move, place - 1]] != confidence[move, row]:
                if roc:
                    area += (misses - earlier_misses) * (hits + earlier_hits) / 2
                else:
                    area += (hits - earlier_hits) * hits / (hits + misses)
                earlier_hits, earlier_misses = hits, misses
        scores[move] = area / (hits * misses if roc else hits)
