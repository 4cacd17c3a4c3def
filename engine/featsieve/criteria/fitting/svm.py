"""One-against-one support vector machines for each subset. Every fit starts from zero, so J is the same by any path."""

import math
import threading
from typing import NamedTuple

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.arithmetic import add_scaled, aligned_zeros, copy, fill, length_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.svm_solver import BLOCK, Dual, kernel_row, solve
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.design import by_class
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

KERNEL_CACHE_BYTES = 256 << 20
_scratch = threading.local()


class Rows(NamedTuple):
    train: Floats
    """Sorted by class."""
    bounds: Ints
    prices: Floats
    test: Floats


class Work(NamedTuple):
    point: Floats
    test_points: Floats
    test_kernel: Floats
    coefficients: Floats
    """Training rows x classes: each row's coefficient against each other class."""
    margins: Floats
    """Classes x classes x test rows: what the first class's rows add to its contest with the second."""
    constants: Floats


def _in_blocks(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


def _kernel_cache(rows: int) -> Floats:
    """One cache serves all of a thread's folds, which take turns."""
    cells = max(min(rows * (rows + 1), KERNEL_CACHE_BYTES // 4), 3 * rows)
    if len(getattr(_scratch, "cache", ())) < cells:
        _scratch.cache = aligned_zeros(cells, dtype=np.float32)
    cache: Floats = _scratch.cache[:cells]
    return cache


class SvmModel(FoldModel):
    def __init__(self, fold: Fold, prices: Floats, gamma: str | float) -> None:
        """A gamma of 0 asks for the linear kernel."""
        train, test = fold.centred()
        ordered, counts, _ = by_class(train, fold.labels)
        self._rows = Rows(ordered, bounds_of(counts), prices, np.pad(test, ((0, 0), (0, -test.shape[1] % BLOCK))))
        self._pair_rows = _in_blocks(int(np.sort(counts)[-2:].sum()))
        self._gamma = gamma
        self._variances = np.append((train**2).mean(axis=1), 0.0)
        self._means = np.append(np.zeros(len(train)) if fold.standard else fold.scaling.means, 0.0)

    def gammas(self, subsets: Ints) -> Floats:
        if not isinstance(self._gamma, str):
            return np.full(len(subsets), self._gamma)
        sizes = (subsets >= 0).sum(axis=1)
        if self._gamma == "auto":
            return np.asarray(1 / sizes)
        # Running sums, unlike NumPy's pairwise ones, are not changed by the padding that a batch brings.
        means = self._means[subsets]
        spread = (means - means.cumsum(axis=1)[:, -1:] / sizes[:, None]) ** 2 * (subsets >= 0)
        totals = (self._variances[subsets] + spread).cumsum(axis=1)[:, -1]
        return 1 / np.where(totals > 0, totals, 1.0)

    def decide(self, moves: Moves, decisions: Floats) -> None:
        subsets, rows, classes = moves.afresh().edits, self._pair_rows, len(self._rows.prices)
        size, test_rows = subsets.shape[1], self._rows.test.shape[1]
        vectors = aligned_zeros(5 + size, rows)
        dual = Dual(vectors[5:].ravel(), *vectors[:5], _kernel_cache(rows), np.empty(rows + 1, np.int64))  # type: ignore[call-arg]
        work = Work(
            np.empty(size),
            aligned_zeros(size * test_rows),
            np.empty(test_rows, np.float32),
            np.zeros((self._rows.train.shape[1], classes)),
            np.empty((classes, classes, test_rows)),
            np.empty((classes, classes)),
        )
        _fit_each(self._rows, subsets, self.gammas(subsets), dual, work, decisions)


@inline
def _train_pair(rows: Rows, columns: Ints, gamma: float, first: int, second: int, dual: Dual, work: Work) -> None:
    bounds = rows.bounds
    firsts, seconds = bounds[first + 1] - bounds[first], bounds[second + 1] - bounds[second]
    count = -(-(firsts + seconds) // BLOCK) * BLOCK
    for row in range(count):
        dual.slack[row] = 1.0 if row < firsts else -1.0
        dual.upper[row] = rows.prices[first] if row < firsts else 0.0
        dual.lower[row] = -rows.prices[second] if firsts <= row < firsts + seconds else 0.0
    fill(dual.own_kernel, 1.0 if gamma else 0.0, count)
    for place, column in enumerate(columns):
        points = dual.points[place * count :]
        copy(points, rows.train[column][bounds[first] :], firsts)
        copy(points[firsts:], rows.train[column][bounds[second] :], seconds)
        for row in range(0 if gamma else count):
            dual.own_kernel[row] += points[row] ** 2
    work.constants[first, second] = solve(dual, count, work.point[: len(columns)], gamma)
    for row in range(firsts):
        work.coefficients[bounds[first] + row, second] = dual.coefficients[row]
    for row in range(seconds):
        work.coefficients[bounds[second] + row, first] = dual.coefficients[firsts + row]


@inline
def _sum_margins(rows: Rows, columns: Ints, gamma: float, work: Work) -> None:
    classes, count, point = len(rows.prices), rows.test.shape[1], work.point[: len(columns)]
    for place, column in enumerate(columns):
        copy(work.test_points[place * count :], rows.test[column], count)
    for own in range(classes):
        for other in range(classes):
            fill(work.margins[own, other], 0.0, count)
        for row in range(rows.bounds[own], rows.bounds[own + 1]):
            computed = False
            for other in range(classes):
                if not work.coefficients[row, other]:
                    continue
                if not computed:
                    for place, column in enumerate(columns):
                        point[place] = rows.train[column, row]
                    kernel_row(work.test_points, count, point, gamma, work.test_kernel)
                    computed = True
                add_scaled(work.margins[own, other], work.coefficients[row, other], work.test_kernel, count)


@kernel
def _fit_each(rows: Rows, subsets: Ints, gammas: Floats, dual: Dual, work: Work, decisions: Floats) -> None:
    """The decisions are votes, or with two classes the margin itself."""
    classes = len(rows.prices)
    for move in range(len(subsets)):
        size = length_of(subsets[move])
        for first in range(classes):
            fill(decisions[move, first], 0.0, decisions.shape[2])
            for second in range(first + 1, classes):
                _train_pair(rows, subsets[move, :size], gammas[move], first, second, dual, work)
        _sum_margins(rows, subsets[move, :size], gammas[move], work)
        for first in range(classes):
            for second in range(first + 1, classes):
                constant = work.constants[first, second]
                for row in range(decisions.shape[2]):
                    margin = work.margins[first, second, row] + work.margins[second, first, row] + constant
                    if classes == 2:
                        decisions[move, 0, row] = margin
                    else:
                        decisions[move, first if margin > 0 else second, row] += 1
                if math.isnan(constant):
                    decisions[move, 0, 0] = math.nan
