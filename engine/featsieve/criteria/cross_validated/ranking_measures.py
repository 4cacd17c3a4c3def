"""The measures that go by the order of a model's answers alone. Each takes subsets x rows, and gives each a score."""

import numpy as np

from featsieve.compiled.jit import inline, kernel
from featsieve.targets import Labels, Survival
from featsieve.types import Bools, Floats, Ints

_TIED_RISKS = 1e-8
"""Risks that are no further apart count as equal, as in scikit-survival."""


def roc_auc(confidence: Floats, positive: Bools, weights: Floats) -> Floats:
    return _areas(confidence, positive, weights, roc=True)


def average_precision(confidence: Floats, positive: Bools, weights: Floats) -> Floats:
    return _areas(confidence, positive, weights, roc=False)


def _areas(confidence: Floats, positive: Bools, weights: Floats, roc: bool) -> Floats:
    confidence = np.ascontiguousarray(confidence)
    scores = np.empty(len(confidence))
    _walk_ranking(confidence, confidence.argsort(axis=1), positive, weights, roc, scores)
    return scores


@kernel
def _walk_ranking(confidence: Floats, order: Ints, positive: Bools, weights: Floats, roc: bool, scores: Floats) -> None:
    """The area under the ROC curve, or else the average precision. Rows of equal confidence enter together."""
    for move in range(len(order)):
        area = 0.0
        hits = misses = 0.0
        earlier_hits = earlier_misses = 0.0
        for place in range(len(positive) - 1, -1, -1):
            row = order[move, place]
            # Multiplying avoids a branch that cannot be predicted.
            hits += weights[row] * positive[row]
            misses += weights[row] * (not positive[row])
            if place == 0 or confidence[move, order[move, place - 1]] != confidence[move, row]:
                if roc:
                    area += (misses - earlier_misses) * (hits + earlier_hits) / 2
                elif hits:
                    area += (hits - earlier_hits) * hits / (hits + misses)
                earlier_hits = hits
                earlier_misses = misses
        scores[move] = area / (hits * misses if roc else hits)


def concordance(risks: Floats, labels: Labels, weights: Floats) -> Floats:
    """Harrell's C: of the pairs in which one row is known to have had its event first, the share where that row has
    the higher risk. Equal risks count half, and a pair weighs the product of its rows' weights. NaN with no such pair.
    """
    events = Survival.events(labels)
    time_ranks = np.unique(Survival.times(labels), return_inverse=True)[1]
    # From the last to leave. A row that is censored at the time of an event is known to have outlived it.
    places = 2 * (time_ranks.max() - time_ranks) + np.where(events, 1, 0)
    totals = np.bincount(places, weights)
    outliving = np.append(0, totals.cumsum())[places]
    comparable = (weights * outliving)[events].sum()

    risks = np.ascontiguousarray(risks)
    concordant = np.empty(len(risks))
    _count_concordant(risks, risks.argsort(axis=1), places, events, weights, np.empty(len(totals) + 1), concordant)
    return np.asarray(concordant / comparable)


@inline
def _add_at(tree: Floats, place: int, weight: float) -> None:
    node = place + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@inline
def _sum_before(tree: Floats, place: int) -> float:
    total = 0.0
    node = place
    while node > 0:
        total += tree[node]
        node -= node & -node
    return total


@inline
def _outliving_weight(tree: Floats, rows: Ints, places: Ints, events: Bools, weights: Floats) -> float:
    """Of the pairs of an event among `rows` and a row in the tree that outlived it."""
    total = 0.0
    for row in rows:
        if events[row]:
            total += weights[row] * _sum_before(tree, places[row])
    return total


@kernel
def _count_concordant(
    risks: Floats, order: Ints, places: Ints, events: Bools, weights: Floats, tree: Floats, concordant: Floats
) -> None:
    """Rows enter a Fenwick tree over their times from the lowest risk up, which takes n log n and not n squared."""
    for move in range(len(order)):
        rows = order[move]
        tree[:] = 0.0
        total = 0.0
        start = 0
        for stop in range(1, len(rows) + 1):
            if stop < len(rows) and risks[move, rows[stop]] - risks[move, rows[stop - 1]] <= _TIED_RISKS:
                continue
            tied = rows[start:stop]
            lower = _outliving_weight(tree, tied, places, events, weights)
            for row in tied:
                _add_at(tree, places[row], weights[row])
            lower_or_tied = _outliving_weight(tree, tied, places, events, weights) if len(tied) > 1 else lower
            total += (lower + lower_or_tied) / 2
            start = stop
        concordant[move] = total
