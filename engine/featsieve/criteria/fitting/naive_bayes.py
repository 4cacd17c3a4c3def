"""Gaussian naive Bayes: log-likelihoods add up over columns, so long as the subset's smoothing stays the base's."""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import copy, fill
from featsieve.compiled.jit import inline, kernel
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_SMOOTHING = 1e-9
"""scikit-learn's `var_smoothing`: this share of the widest column's variance is added to every variance."""
_LEAST_PRIOR = 1e-300
"""Keeps the logarithm of a class that has no weight finite."""


class Moments(NamedTuple):
    """The model fitted to all of a fold's columns, and its test rows."""

    means: Floats
    """Columns x classes, as is the next."""
    variances: Floats
    smoothings: Floats
    """What each column would add to every variance, were it the subset's widest."""
    log_priors: Floats
    test: Floats


class NaiveBayesModel(FoldModel):
    """Its decisions are the logarithms of each class's joint density."""

    def __init__(self, fold: Fold) -> None:
        train, test = fold.centred()
        counts = np.bincount(fold.labels, fold.row_weights)
        means, variances = np.empty((2, len(train), len(counts)))
        for label in range(len(counts)):
            own = fold.labels == label
            cells = train.compress(own, axis=1)
            weights = fold.row_weights[own] / (counts[label] or 1)
            means[:, label] = (cells * weights).sum(axis=1)
            variances[:, label] = ((cells - means[:, label, None]) ** 2 * weights).sum(axis=1)
        overall_variances = 1.0 if fold.standard else fold.scaling.deviations**2
        smoothings = np.where(fold.scaling.constant, 0.0, _SMOOTHING * overall_variances)
        log_priors = np.log(np.maximum(counts / counts.sum(), _LEAST_PRIOR))
        self._moments = Moments(means, variances, smoothings, log_priors, test)
        self._of_base = np.empty((len(counts), test.shape[1]))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        _log_joints(self._moments, self._of_base, *moves.arrays, decisions)


@inline
def _add_column(moments: Moments, column: int, smoothing: float, sign: float, joints: Floats) -> None:
    if not moments.smoothings[column]:
        return  # A constant column adds the same to every class, and so much that it would swamp the rest.
    cells = moments.test[column]
    for label in range(len(joints)):
        mean = moments.means[column, label]
        variance = moments.variances[column, label] + smoothing
        offset = sign * math.log(2 * math.pi * variance) / 2
        weight = sign / (2 * variance)
        own = joints[label]
        for row in range(len(own)):
            own[row] -= offset + weight * (cells[row] - mean) ** 2


@inline
def _is_dropped(column: int, edits: Ints, drops: int) -> bool:
    dropped = False
    for place in range(drops):
        dropped |= edits[place] == column
    return dropped


@inline
def _smoothing_of(moments: Moments, base: Ints, base_smoothing: float, edits: Ints, drops: int) -> float:
    """The greatest among the columns of a move's subset."""
    smoothing = 0.0
    for column in base:
        if moments.smoothings[column] > smoothing and not _is_dropped(column, edits, drops):
            smoothing = moments.smoothings[column]
            if smoothing == base_smoothing:
                break
    for column in edits[drops:]:
        if column >= 0:
            smoothing = max(smoothing, moments.smoothings[column])
    return smoothing


@kernel
def _log_joints(moments: Moments, of_base: Floats, base: Ints, edits: Ints, drops: int, decisions: Floats) -> None:
    """The base's sums are made again whenever a move has another smoothing than the last."""
    summed_with = -1.0
    base_smoothing = 0.0
    for column in base:
        base_smoothing = max(base_smoothing, moments.smoothings[column])
    for move in range(len(edits)):
        smoothing = _smoothing_of(moments, base, base_smoothing, edits[move], drops)
        if not smoothing:
            decisions[move, 0, 0] = math.nan
            continue
        if smoothing != summed_with:
            summed_with = smoothing
            for label in range(len(of_base)):
                fill(of_base[label], moments.log_priors[label], of_base.shape[1])
            for column in base:
                _add_column(moments, column, smoothing, 1.0, of_base)
        for label in range(len(of_base)):
            copy(decisions[move, label], of_base[label], of_base.shape[1])
        for place, column in enumerate(edits[move]):
            if column >= 0:
                _add_column(moments, column, smoothing, -1.0 if place < drops else 1.0, decisions[move])
