"""One-against-one support vector machines for each subset. Every fit starts from zero, so J is the same by any path."""

import math
import threading
import weakref
from typing import NamedTuple

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.arithmetic import add_scaled, aligned_zeros, copy, fill, length_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.svm_solver import BLOCK, Dual, kernel_row, solve
from featsieve.criteria.cross_validated.fold import KERNEL_CACHE_BYTES, Fold, FoldModel
from featsieve.data.columns.scaling import by_class
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_MOST_ROUNDS = 10_000_000
_TERMS_A_CALL = 1 << 30
_scratch = threading.local()


class Rows(NamedTuple):
    train: Floats
    """Sorted by class."""
    bounds: Ints
    prices: Floats
    """C times each training row's weight."""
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
    progress: Ints
    """The subset that is being fitted, its pair of classes or else its training row, and the rounds spent on that."""


def _in_blocks(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


def _kernel_cache(cells: int) -> Floats:
    """One cache serves all of a thread's folds, which take turns. It lasts as long as a model holds it."""
    cache: Floats | None = _scratch.cache() if hasattr(_scratch, "cache") else None
    if cache is None or len(cache) < cells:
        cache = aligned_zeros(cells, dtype=np.float32)
        _scratch.cache = weakref.ref(cache)
    return cache


class SvmModel(FoldModel):
    def __init__(self, fold: Fold, prices: Floats, gamma: str | float) -> None:
        """A gamma of 0 asks for the linear kernel."""
        train, test = fold.centred()
        ordered, counts, _ = by_class(train, fold.labels)
        self._rows = Rows(
            ordered,
            bounds_of(counts),
            prices[np.argsort(fold.labels, kind="stable")],
            np.pad(test, ((0, 0), (0, -test.shape[1] % BLOCK))),
        )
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

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        subsets, rows, classes = moves.afresh().edits, self._pair_rows, len(self._rows.bounds) - 1
        size, test_rows = subsets.shape[1], self._rows.test.shape[1]
        vectors = aligned_zeros(5 + size, rows)
        cells = max(min(rows * (rows + 1), KERNEL_CACHE_BYTES // 4), 3 * rows)
        self._cache = _kernel_cache(cells)
        dual = Dual(vectors[5:].ravel(), *vectors[:5], self._cache[:cells], np.empty(rows + 1, np.int64))  # type: ignore[call-arg]
        work = Work(
            np.empty(size),
            aligned_zeros(size * test_rows),
            np.empty(test_rows, np.float32),
            np.zeros((self._rows.train.shape[1], classes)),
            np.empty((classes, classes, test_rows)),
            np.empty((classes, classes)),
            np.zeros(3, np.int64),
        )
        gammas, _scratch.user = self.gammas(subsets), work
        while not _fit_each(self._rows, subsets, gammas, dual, work, _TERMS_A_CALL // (size + 8), decisions):
            yield
            if getattr(_scratch, "user", None) is not work:
                dual.cached[:], _scratch.user = -1, work


@inline
def _seat_pair(rows: Rows, columns: Ints, gamma: float, first: int, second: int, count: int, dual: Dual) -> None:
    bounds = rows.bounds
    firsts, seconds = bounds[first + 1] - bounds[first], bounds[second + 1] - bounds[second]
    for row in range(count):
        dual.slack[row], dual.coefficients[row], dual.cached[row] = 1.0 if row < firsts else -1.0, 0.0, -1
        dual.upper[row] = rows.prices[bounds[first] + row] if row < firsts else 0.0
        dual.lower[row] = -rows.prices[bounds[second] + row - firsts] if firsts <= row < firsts + seconds else 0.0
    fill(dual.own_kernel, 1.0 if gamma else 0.0, count)
    for place, column in enumerate(columns):
        points = dual.points[place * count :]
        copy(points, rows.train[column][bounds[first] :], firsts)
        copy(points[firsts:], rows.train[column][bounds[second] :], seconds)
        for row in range(0 if gamma else count):
            dual.own_kernel[row] += points[row] ** 2


@inline
def _train_pair(rows: Rows, columns: Ints, gamma: float, pair: int, dual: Dual, work: Work, effort: int) -> int:
    """Returns about how much of the effort is left, or -1 if the fit needs another call."""
    bounds, (first, second) = rows.bounds, divmod(pair, len(work.constants))
    firsts, seconds = bounds[first + 1] - bounds[first], bounds[second + 1] - bounds[second]
    count = -(-(firsts + seconds) // BLOCK) * BLOCK
    if not work.progress[2]:
        _seat_pair(rows, columns, gamma, first, second, count, dual)
    constant = solve(dual, count, work.point[: len(columns)], gamma, effort // count + 1)
    work.progress[2] += effort // count + 1
    if math.isnan(constant) and work.progress[2] < _MOST_ROUNDS:
        return -1
    work.constants[first, second], work.progress[2] = constant, 0
    for row in range(firsts):
        work.coefficients[bounds[first] + row, second] = dual.coefficients[row]
    for row in range(seconds):
        work.coefficients[bounds[second] + row, first] = dual.coefficients[firsts + row]
    return max(int(effort - count * count // 2), 0)


@inline
def _add_margins(rows: Rows, columns: Ints, gamma: float, work: Work, among: range) -> None:
    """What these training rows add to the margins of the test rows."""
    classes, count, point = len(work.constants), rows.test.shape[1], work.point[: len(columns)]
    for place, column in enumerate(columns):
        copy(work.test_points[place * count :], rows.test[column], count)
    for own in range(classes):
        for other in range(0 if among.start else classes):
            fill(work.margins[own, other], 0.0, count)
        for row in range(max(rows.bounds[own], among.start), min(rows.bounds[own + 1], among.stop)):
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


@inline
def _vote(work: Work, decisions: Floats) -> None:
    """The decisions are votes, or with two classes the margin itself."""
    classes = len(work.constants)
    for label in range(classes):
        fill(decisions[label], 0.0, decisions.shape[1])
    for first in range(classes):
        for second in range(first + 1, classes):
            constant = work.constants[first, second]
            for row in range(decisions.shape[1]):
                margin = work.margins[first, second, row] + work.margins[second, first, row] + constant
                if classes == 2:
                    decisions[0, row] = margin
                else:
                    decisions[first if margin > 0 else second, row] += 1
            if math.isnan(constant):
                decisions[0, 0] = math.nan


@kernel
def _fit_each(
    rows: Rows, subsets: Ints, gammas: Floats, dual: Dual, work: Work, effort: int, decisions: Floats
) -> bool:
    """Go on from `work.progress` for about `effort` entries of the kernel matrix. Returns whether all is done."""
    classes, progress = len(work.constants), work.progress
    while progress[0] < len(subsets):
        columns, gamma = subsets[progress[0], : length_of(subsets[progress[0]])], gammas[progress[0]]
        while progress[1] < classes**2:
            if progress[1] // classes < progress[1] % classes:
                effort = _train_pair(rows, columns, gamma, progress[1], dual, work, effort) if effort else -1
                if effort < 0:
                    return False
            progress[1] += 1
        first = progress[1] - classes**2
        stop = min(first + effort // rows.test.shape[1] + 1, rows.bounds[-1])
        _add_margins(rows, columns, gamma, work, range(first, stop))
        if stop < rows.bounds[-1]:
            progress[1] += stop - first
            return False
        _vote(work, decisions[progress[0]])
        progress[0], progress[1] = progress[0] + 1, 0
    return True
