"""Linear functions of the test rows whose weights solve C w = m, from a factor of C: each row of it adds one term.

For linear discriminants, C is the within-class covariance and each m a class's mean. For least squares, C is the
columns' covariance and m their covariance with the target.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, copy, dot, fill
from featsieve.compiled.factor import Covariances, Factor, covariances_of, edit_at, extend
from featsieve.compiled.jit import inline, kernel
from featsieve.criteria.cross_validated.fold import FoldModel
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_SAFE_PIVOT = 1e-5
"""Where the others leave less of a column's variance, scikit-learn may drop a direction, so `weights` takes over."""
_SPARE_ROWS = 16
"""A factor has room for so many more rows than it needs, so that a growing subset seldom makes a new one."""
_NO_RIDGE = np.zeros(1)


class Residuals(NamedTuple):
    """For each row of the factor: what is left of its column, given the rows above it."""

    of_means: Floats
    """Functions x rows."""
    of_test: Floats
    """Rows x test rows."""


class LinearFunctions(FoldModel):
    """A model whose decisions are such functions, one for each class or one in all."""

    def __init__(
        self, rows: Floats, diagonal: Floats, means: Floats, test: Floats, offsets: Floats, penalty: float, rank: int
    ) -> None:
        """C is the mean product of `rows`, plus `diagonal`. Each function is its offset + w'x - penalty w'm.

        `rank` is the most that those products can have.
        """
        self.rows = rows
        self.diagonal = diagonal
        self.means = means
        self.test = test
        self.offsets = offsets
        self.rank = rank
        self._penalty = penalty
        count = rows.shape[1]
        self._covariances = covariances_of(rows, np.array([0, count]), np.array([[1 / count]]), diagonal[None])
        self._of_base = np.empty((len(offsets), test.shape[1]))
        self._allocate(_SPARE_ROWS)

    @abstractmethod
    def weights(self, columns: Ints) -> Floats:
        """Columns x functions, by a slower way that also serves where C is singular."""

    def _allocate(self, capacity: int) -> None:
        self._factor = Factor.empty(1, 1, capacity)
        self._residuals = Residuals(np.empty((len(self.offsets), capacity)), np.empty((capacity, self.test.shape[1])))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        needed = min(len(moves.base), self.rank) + min(moves.edits.shape[1], self.rank)
        if needed > len(self._factor.columns):
            self._allocate(needed + _SPARE_ROWS)
        failures = _solve_each(
            self._covariances,
            self.means,
            self.test,
            self.offsets,
            self._penalty,
            self._factor,
            self._residuals,
            self._of_base,
            *moves.arrays,
            decisions,
        )
        if failures:
            singular = np.isnan(decisions[:, 0, 0])
            decisions[singular] = self.decide_singular(moves.take(singular))

    def decide_singular(self, moves: Moves) -> Floats:
        """The decisions of subsets on which C is singular, or nearly so."""
        decisions = np.empty((moves.total, len(self.offsets), self.test.shape[1]))
        for move, subset in enumerate(moves.afresh().edits):
            columns = subset[subset >= 0]
            weights = self.weights(columns)
            offsets = self.offsets - self._penalty * (weights * self.means[columns]).sum(axis=0)
            decisions[move] = weights.T @ self.test[columns] + offsets[:, None]
        return decisions

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return at_once((self.weights(columns) ** 2).sum(axis=1))


@inline
def _residualise(means: Floats, test: Floats, factor: Factor, row: int, residuals: Residuals) -> None:
    """Fill a new row of the residuals, by forward substitution."""
    of_means, of_test = residuals
    column = factor.columns[row]
    lower = factor.lower[0, row]
    count = test.shape[1]
    for label in range(len(of_means)):
        own = means[column, label] if column >= 0 else 0.0
        of_means[label, row] = own - dot(lower, of_means[label], row)
    if column >= 0:
        copy(of_test[row], test[column], count)
    else:
        fill(of_test[row], 0.0, count)
    for earlier in range(row):
        if lower[earlier]:
            add_scaled(of_test[row], -lower[earlier], of_test[earlier], count)


@inline
def _add_terms(
    pivots: Floats, residuals: Residuals, rows: range, penalty: float, source: Floats, target: Floats
) -> None:
    """Write the functions in `source`, with the terms of these rows of the factor added, to `target`."""
    of_means, of_test = residuals
    for label in range(len(target)):
        offset = 0.0
        for row in rows:
            offset -= penalty * of_means[label, row] ** 2 / pivots[row]
        own = target[label]
        before = source[label]
        for test_row in range(len(own)):
            own[test_row] = before[test_row] + offset
        for row in rows:
            add_scaled(own, of_means[label, row] / pivots[row], of_test[row], len(own))


@inline
def _add_row(
    covariances: Covariances, means: Floats, test: Floats, factor: Factor, residuals: Residuals, row: int, column: int
) -> bool:
    """Make the column this row of the factor. False if that leaves C too near singular."""
    if row >= len(factor.columns):  # There are more columns than C can have rank.
        return False
    if extend(covariances, factor, row, column, _NO_RIDGE):
        _residualise(means, test, factor, row, residuals)
    return bool(column < 0 or factor.pivots[0, row] > _SAFE_PIVOT)


@kernel
def _solve_each(
    covariances: Covariances,
    means: Floats,
    test: Floats,
    offsets: Floats,
    penalty: float,
    factor: Factor,
    residuals: Residuals,
    of_base: Floats,
    base: Ints,
    edits: Ints,
    drops: int,
    decisions: Floats,
) -> int:
    """Fill the decisions. Returns how many moves were too near singular, and were marked with NaN."""
    pivots = factor.pivots[0]
    for row in range(len(base)):
        if not _add_row(covariances, means, test, factor, residuals, row, base[row]):
            for move in range(len(edits)):
                decisions[move, 0, 0] = math.nan
            return len(edits)
    for label in range(len(of_base)):
        fill(of_base[label], offsets[label], of_base.shape[1])
    _add_terms(pivots, residuals, range(len(base)), penalty, of_base, of_base)

    failures = 0
    for move in range(len(edits)):
        row = len(base)
        regular = True
        for place in range(len(base), len(base) + edits.shape[1]):
            used, column = edit_at(base, edits[move], drops, place)
            if used and regular:
                regular = _add_row(covariances, means, test, factor, residuals, row, column)
                row += 1
        if regular:
            _add_terms(pivots, residuals, range(len(base), row), penalty, of_base, decisions[move])
        else:
            decisions[move, 0, 0] = math.nan
            failures += 1
    return failures
