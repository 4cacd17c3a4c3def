"""`sample_distance` for each metric. J is twice the sum of distances between rows of different classes, over N^2."""

from itertools import pairwise

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.arithmetic import aligned_zeros
from featsieve.compiled.lanes import WIDTH
from featsieve.criteria.base import Scorer
from featsieve.criteria.distance.kernels import TILE, sum_cosines, sum_distances
from featsieve.criteria.gaussian.singularity import AUTO_RIDGE, WithinClass
from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import by_class
from featsieve.steps import Steps, finish
from featsieve.subsets.moves import NONE, Moves
from featsieve.types import Floats, Ints

TERMS_A_CALL = 1 << 28
"""Pairs of rows times columns: some tens of milliseconds."""
_LEAST_SQUARES_LEFT = 1e-2
"""A removal that leaves a smaller share of the squares is scored afresh: a root magnifies the digits that it lost."""
_LEAST_SUM_LEFT = 1e-6
"""The same for a plain sum."""


class _SortedRows(Scorer):
    """A scorer that holds the rows sorted by class."""

    def __init__(self, design: Design, scale: str) -> None:
        values, _ = design.scaled(scale)
        ordered, counts, _ = by_class(values, design.labels)
        self._values = np.pad(ordered, ((0, 0), (0, WIDTH)))
        self._bounds = bounds_of(counts)
        self._weight = 2 / len(design.labels) ** 2
        self._tiles = aligned_zeros(3, TILE)

    def _distances(self, values: Floats, moves: Moves, largest: bool = False) -> Steps[Floats]:
        """Each class's rows against those of all the later classes."""
        sums = np.zeros(moves.total)
        rows = int(self._bounds[-1])
        terms = len(moves.base) + moves.edits.size + 1
        for first, stop in pairwise(self._bounds[:-1].tolist()):
            step = TILE * (TERMS_A_CALL // (TILE * (stop - first) * terms) + 1)
            for start in range(stop, rows, step):
                block = np.array([first, stop, start, min(start + step, rows)])
                sum_distances(values, block, largest, *moves.arrays, self._tiles, sums)
                yield
        return sums * self._weight


class Pairwise(_SortedRows):
    """Euclidean distances, or with `largest` Chebyshev's, between every two rows."""

    exact = False
    margin = 1e-6

    def __init__(self, design: Design, scale: str, largest: bool) -> None:
        super().__init__(design, scale)
        self._largest = largest
        self._variances = np.append(self._values[:, :-WIDTH].var(axis=1), 0.0)

    def score_moves(self, moves: Moves) -> Floats:
        return finish(self.score_in_steps(moves))

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        scores = yield from self._distances(self._values, moves, self._largest)
        if self._largest:
            unsound = (moves.edits[:, : moves.drops] != NONE).sum(axis=1) > 1
        else:
            unsound = moves.sums(self._variances) < _LEAST_SQUARES_LEFT * self._variances[moves.base].sum()
        # Two maxima cannot be undone, nor a far larger square without losing digits. Those are scored again afresh.
        return np.where(unsound, np.nan, scores)


class Manhattan(_SortedRows):
    """J is a sum over columns, and a column's share comes from its sorted values."""

    exact = False
    margin = 1e-9

    def __init__(self, design: Design, scale: str) -> None:
        super().__init__(design, scale)
        *classes, _ = np.split(self._values - self._values[:, :1], self._bounds[1:], axis=1)
        between = self._all_gaps(np.hstack(classes)) - sum(map(self._all_gaps, classes))
        self._shares = np.append(between * self._weight, 0.0)

    @staticmethod
    def _all_gaps(values: Floats) -> Floats:
        """By column, the sum of |a - b| over all pairs of rows: each counts for the rows below it, less those above."""
        rows = values.shape[1]
        gaps: Floats = (np.sort(values, axis=1) * (2 * np.arange(rows) - rows + 1)).sum(axis=1)
        return gaps

    def score_moves(self, moves: Moves) -> Floats:
        if moves.is_fresh:
            # A running sum, unlike NumPy's pairwise one, is not changed by the padding that a batch brings.
            return np.asarray(self._shares[moves.edits].cumsum(axis=1)[:, -1])
        scores = moves.sums(self._shares)
        # What is left after removing a far larger share has lost its digits, and is scored again afresh.
        return np.where(scores >= _LEAST_SUM_LEFT * self._shares[moves.base].sum(), scores, np.nan)


class Cosine(_SortedRows):
    """One less the cosine of the angle between two rows."""

    def score_moves(self, moves: Moves) -> Floats:
        cosines = np.zeros(moves.total)
        sum_cosines(self._values, self._bounds, moves.afresh().edits, np.zeros(self._values.shape[1]), cosines)
        pairs = float(np.diff(self._bounds) @ self._bounds[:-1])
        return (pairs - cosines) * self._weight


class Whitened(_SortedRows):
    """Mahalanobis distances: Euclidean ones, once the subset's within-class covariance has been made the identity."""

    def __init__(self, design: Design, scale: str) -> None:
        super().__init__(design, scale)
        within = WithinClass(design, scale)
        self._within = within.rows
        self._ridge = AUTO_RIDGE if within.singular else 0.0
        self._diagonal = np.where(within.constant, 1.0, self._ridge)

    @property
    def regularisation(self) -> dict[str, float]:
        return {"ridge": self._ridge}

    def score_moves(self, moves: Moves) -> Floats:
        return finish(self.score_in_steps(moves))

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        scores = np.empty(moves.total)
        for move, columns in enumerate(moves.afresh().edits):
            scores[move] = yield from self._score(columns[columns != NONE])
        return scores

    def _score(self, columns: Ints) -> Steps[float]:
        rows = self._within[columns]
        values = self._values[columns]
        try:
            lower = np.linalg.cholesky(rows @ rows.T / rows.shape[1] + np.diag(self._diagonal[columns]))
        except np.linalg.LinAlgError:
            return np.nan
        whitened = np.linalg.inv(lower) @ (values - values[:, :1])
        [score] = yield from self._distances(whitened, Moves.listing([range(len(columns))]))
        return float(score)
