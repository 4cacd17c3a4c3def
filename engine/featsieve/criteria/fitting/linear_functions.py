"""Linear functions of the test rows whose weights solve C w = m, from a factor of C: each row of it adds one term.

For linear discriminants, C is the within-class covariance and each m a class's mean. For least squares, C is the
columns' covariance and m their covariance with the target.
"""

import math
from abc import abstractmethod

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, copy, dot, fill
from featsieve.compiled.factor import Covariances, Factor, covariances_of, edit_at, extend
from featsieve.compiled.jit import inline, kernel
from featsieve.criteria.cross_validated.fold import FoldModel
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_SAFE_PIVOT = 1e-5
_NO_RIDGE = np.zeros(1)


class LinearFunctions(FoldModel):
    def __init__(
        self, rows: Floats, diagonal: Floats, means: Floats, test: Floats, offsets: Floats, penalty: float, rank: int
    ) -> None:
        """C is the mean product of `rows`, plus `diagonal`. Each function is its offset + w'x - penalty w'm."""
        self.rows, self.diagonal, self.means = rows, diagonal, means
        self._test, self._offsets, self._penalty, self.rank = test, offsets, penalty, rank
        bounds, mix = np.array([0, rows.shape[1]]), np.array([[1 / rows.shape[1]]])
        self._covariances = covariances_of(rows, bounds, mix, diagonal[None])
        self._seated = np.empty((len(offsets), test.shape[1]))
        self._make_room(16)

    @abstractmethod
    def weights(self, columns: Ints) -> Floats:
        """Columns x functions, by a slower way that also serves where C is singular."""

    def _make_room(self, capacity: int) -> None:
        self._factor = Factor.empty(1, 1, capacity)
        self._residuals = np.empty((len(self._offsets), capacity)), np.empty((capacity, self._test.shape[1]))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        needed = min(len(moves.base), self.rank) + min(moves.edits.shape[1], self.rank)
        if needed > len(self._factor.columns):
            self._make_room(needed + 16)
        fitted = self._covariances, self.means, self._test, self._offsets, self._penalty
        (of_means, of_test), (base, edits, drops) = self._residuals, moves.arrays
        if _solve_each(*fitted, self._factor, of_means, of_test, self._seated, base, edits, drops, decisions):
            singular = np.isnan(decisions[:, 0, 0]).nonzero()[0]
            for move, columns in zip(singular, moves.take(singular).afresh().edits, strict=True):
                weights = self.weights(columns := columns[columns >= 0])
                offsets = self._offsets - self._penalty * (weights * self.means[columns]).sum(axis=0)
                decisions[move] = weights.T @ self._test[columns] + offsets[:, None]

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return at_once((self.weights(columns) ** 2).sum(axis=1))


@inline
def _residualise(means: Floats, test: Floats, factor: Factor, row: int, of_means: Floats, of_test: Floats) -> None:
    """What is left of the row's column, in the class means and the test rows, given the rows above it."""
    column, lower, count = factor.columns[row], factor.lower[0, row], test.shape[1]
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
    pivots: Floats, of_means: Floats, of_test: Floats, rows: range, penalty: float, source: Floats, logits: Floats
) -> None:
    for label in range(len(logits)):
        offset, own, before = 0.0, logits[label], source[label]
        for row in rows:
            offset -= penalty * of_means[label, row] ** 2 / pivots[row]
        for test_row in range(len(own)):
            own[test_row] = before[test_row] + offset
        for row in rows:
            add_scaled(own, of_means[label, row] / pivots[row], of_test[row], len(own))


@kernel
def _solve_each(
    covariances: Covariances,
    means: Floats,
    test: Floats,
    offsets: Floats,
    penalty: float,
    factor: Factor,
    of_means: Floats,
    of_test: Floats,
    seated: Floats,
    base: Ints,
    edits: Ints,
    drops: int,
    decisions: Floats,
) -> int:
    """Returns how many moves were too near singular, and were marked with NaN."""
    pivots, singular = factor.pivots[0], 0
    for move in range(len(edits)):
        first = len(base) if move else 0
        row, regular = first, True
        for place in range(first, len(base) + edits.shape[1]):
            used, column = edit_at(base, edits[move], drops, place)
            if used and regular:
                regular = row < len(pivots)
                if regular and extend(covariances, factor, row, column, _NO_RIDGE):
                    _residualise(means, test, factor, row, of_means, of_test)
                regular = regular and (column < 0 or pivots[row] > _SAFE_PIVOT)
                row += 1
            if not regular and place < len(base):
                for each in range(len(edits)):
                    decisions[each, 0, 0] = math.nan
                return len(edits)
        if move == 0:
            for label in range(len(seated)):
                fill(seated[label], offsets[label], seated.shape[1])
            _add_terms(pivots, of_means, of_test, range(len(base)), penalty, seated, seated)
        if regular:
            _add_terms(pivots, of_means, of_test, range(len(base), row), penalty, seated, decisions[move])
        else:
            decisions[move, 0, 0] = math.nan
            singular += 1
    return singular
