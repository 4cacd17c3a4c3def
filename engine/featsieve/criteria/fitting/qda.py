"""Quadratic discriminants. Shrinkage ties each covariance to the whole subset, so every subset is factored anew."""

import math

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.arithmetic import aligned_zeros, length_of
from featsieve.compiled.factor import Covariances, Factor, covariances_of, extend
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, fma, load, spread, store
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.columns.scaling import within_class
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_BLOCK = 4 * WIDTH
"""Test rows at a time. Four sums at once keep the processor's multipliers busy."""
_SINGULAR_SHARE = 1e-12
"""A pivot below this share of its column's variance is only rounding."""
_ROUNDING_SHARE = 1e-24
"""So is a variance below this share of the squared mean."""


class QdaModel(FoldModel):
    """Each class's logit is the log density of a Gaussian with a covariance of its own."""

    def __init__(self, fold: Fold, shrinkage: float) -> None:
        train, test = fold.centred()
        rows, counts, self._means = within_class(train, fold.labels)
        bounds = bounds_of(counts)
        variances = np.add.reduceat(rows**2, bounds[:-1], axis=1) / counts
        # What rounding leaves of a class's constant column must not pass for a variance.
        self._shrunk_to = np.where(variances > _ROUNDING_SHARE * self._means**2, shrinkage * variances, 0.0)
        mix = np.diag((1 - shrinkage) / counts)
        diagonal = np.zeros((len(counts), len(rows)))
        self._covariances = covariances_of(rows, bounds, mix, diagonal)
        self._test = np.pad(test, ((0, 0), (0, _BLOCK)))
        self._log_priors = np.log(counts / len(fold.labels))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        subsets = moves.afresh().edits
        size = subsets.shape[1]
        classes = len(self._log_priors)
        _discriminate(
            self._covariances,
            self._means,
            self._shrunk_to,
            self._log_priors,
            self._test,
            Factor.empty(classes, classes, size),
            np.empty(classes),
            aligned_zeros(size + 1, _BLOCK),
            subsets,
            decisions,
        )


@inline
def _distances(factor: Factor, label: int, size: int, means: Floats, test: Floats, start: int, work: Floats) -> None:
    """Squared Mahalanobis distances of a block of test rows from one class, into the last row of `work`."""
    lower = factor.lower[label]
    squares = work[-1]
    for lane in range(0, _BLOCK, WIDTH):
        store(squares, lane, spread(0.0))
    for row in range(size):
        cells = test[factor.columns[row]][start:]
        mean = means[factor.columns[row], label]
        # Forward substitution, on the block's four groups of lanes.
        a, b = load(cells, 0) - mean, load(cells, WIDTH) - mean
        c, d = load(cells, 2 * WIDTH) - mean, load(cells, 3 * WIDTH) - mean
        for earlier in range(row):
            known = work[earlier]
            weight = -lower[row, earlier]
            a, b = fma(load(known, 0), weight, a), fma(load(known, WIDTH), weight, b)
            c, d = fma(load(known, 2 * WIDTH), weight, c), fma(load(known, 3 * WIDTH), weight, d)
        precision = 1 / factor.pivots[label, row]
        for place, residual in enumerate((a, b, c, d)):
            store(work[row], place * WIDTH, residual)
            store(squares, place * WIDTH, fma(residual * precision, residual, load(squares, place * WIDTH)))


@kernel
def _discriminate(
    covariances: Covariances,
    means: Floats,
    shrunk_to: Floats,
    log_priors: Floats,
    test: Floats,
    factor: Factor,
    ridges: Floats,
    work: Floats,
    subsets: Ints,
    decisions: Floats,
) -> None:
    """A class's ridge is the mean of `shrunk_to` over the subset, as in scikit-learn's `shrunk_covariance`."""
    for move in range(len(subsets)):
        size = length_of(subsets[move])
        for label in range(len(ridges)):
            ridges[label] = 0.0
            for row in range(size):
                ridges[label] += shrunk_to[subsets[move, row], label] / size
        factor.held[0] = 0
        for row in range(size):
            extend(covariances, factor, row, subsets[move, row], ridges)
        regular = True
        for label in range(len(ridges)):
            offset = log_priors[label]
            for row in range(size):
                pivot = factor.pivots[label, row]
                mean = means[subsets[move, row], label]
                regular &= pivot > _SINGULAR_SHARE * factor.entries[label, row, row] + _ROUNDING_SHARE * mean**2
                offset -= math.log(pivot) / 2
            for start in range(0, decisions.shape[2], _BLOCK):
                _distances(factor, label, size, means, test, start, work)
                for row in range(min(_BLOCK, decisions.shape[2] - start)):
                    decisions[move, label, start + row] = offset - work[-1, row] / 2
        if not regular:
            decisions[move, 0, 0] = math.nan
