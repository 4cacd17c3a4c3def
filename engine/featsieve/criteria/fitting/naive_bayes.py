"""Naive Bayes: log-likelihoods add up over columns, so long as the subset's smoothing stays the base's."""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import copy, fill
from featsieve.compiled.jit import inline, kernel
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_SMOOTHING = 1e-9


class Moments(NamedTuple):
    means: Floats
    variances: Floats
    smoothings: Floats
    """What each column would add to every variance, were it the subset's widest."""
    log_priors: Floats
    test: Floats


class NaiveBayesModel(FoldModel):
    def __init__(self, fold: Fold) -> None:
        train, test = fold.centred()
        counts = np.bincount(fold.labels, fold.row_weights)
        means, variances = np.empty((2, len(train), len(counts)))
        for label in range(len(counts)):
            own = fold.labels == label
            cells, weights = train.compress(own, axis=1), fold.row_weights[own] / (counts[label] or 1)
            means[:, label] = (cells * weights).sum(axis=1)
            variances[:, label] = ((cells - means[:, label, None]) ** 2 * weights).sum(axis=1)
        overall = ~fold.scaling.constant * (1.0 if fold.standard else fold.scaling.deviations**2)
        self._moments = Moments(
            means, variances, _SMOOTHING * overall, np.log(np.maximum(counts / counts.sum(), 1e-300)), test
        )
        self._seated = np.empty((len(counts), test.shape[1]))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        _log_joints(self._moments, self._seated, *moves.arrays, decisions)


@inline
def _add_column(moments: Moments, column: int, smoothing: float, sign: float, joints: Floats) -> None:
    if not moments.smoothings[column]:
        return  # A constant column adds the same to every class, and so much that it would swamp the rest.
    cells = moments.test[column]
    for label in range(len(joints)):
        variance, mean, own = moments.variances[column, label] + smoothing, moments.means[column, label], joints[label]
        offset, weight = sign * math.log(2 * math.pi * variance) / 2, sign / (2 * variance)
        for row in range(len(own)):
            own[row] -= offset + weight * (cells[row] - mean) ** 2


@inline
def _is_dropped(column: int, edits: Ints, drops: int) -> bool:
    dropped = False
    for place in range(drops):
        dropped |= edits[place] == column
    return dropped


@kernel
def _log_joints(moments: Moments, seated: Floats, base: Ints, edits: Ints, drops: int, decisions: Floats) -> None:
    seated_smoothing, base_smoothing = -1.0, 0.0
    for column in base:
        base_smoothing = max(base_smoothing, moments.smoothings[column])
    for move in range(len(edits)):
        smoothing = 0.0
        for column in base:
            if moments.smoothings[column] > smoothing and not _is_dropped(column, edits[move], drops):
                smoothing = moments.smoothings[column]
                if smoothing == base_smoothing:
                    break
        for column in edits[move][drops:]:
            smoothing = max(smoothing, moments.smoothings[column] if column >= 0 else 0.0)
        if not smoothing:
            decisions[move, 0, 0] = math.nan
            continue
        if smoothing != seated_smoothing:
            seated_smoothing = smoothing
            for label in range(len(seated)):
                fill(seated[label], moments.log_priors[label], seated.shape[1])
            for column in base:
                _add_column(moments, column, smoothing, 1.0, seated)
        for label in range(len(seated)):
            copy(decisions[move, label], seated[label], seated.shape[1])
        for place, column in enumerate(edits[move]):
            if column >= 0:
                _add_column(moments, column, smoothing, -1.0 if place < drops else 1.0, decisions[move])
