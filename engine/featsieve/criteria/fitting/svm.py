"""One-against-one support vector machines for each subset. Every fit starts from zero, so J is the same by any path."""

import math
import threading
import weakref

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.arithmetic import aligned_zeros
from featsieve.compiled.svm_solver import BLOCK, Dual
from featsieve.criteria.cross_validated.fold import KERNEL_CACHE_BYTES, Fold, FoldModel
from featsieve.criteria.fitting.svm_kernel import SvmData, SvmWork, fit_each
from featsieve.data.columns.scaling import by_class
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_TERMS_A_CALL = 1 << 30
"""Entries of the kernel matrix times columns: some tens of milliseconds."""
_EXP_TERMS = 8
"""An entry's exponential takes as long as so many columns."""
_LEAST_CACHED_ROWS = 3
"""The two of a step, and the spare slot."""


class _ThreadCache(threading.local):
    """One cache of kernel rows serves all of a thread's folds, which take turns."""

    def __init__(self) -> None:
        self._cells: weakref.ref[Floats] | None = None
        self.user: SvmWork | None = None
        """The fit whose rows it holds."""

    def with_room_for(self, count: int) -> Floats:
        """The cells, which last only as long as a model holds them."""
        cells = self._cells() if self._cells else None
        if cells is None or len(cells) < count:
            cells = aligned_zeros(count, dtype=np.float32)
            self._cells = weakref.ref(cells)
        return cells


_THREAD_CACHE = _ThreadCache()


class SvmModel(FoldModel):
    """Its decisions are the classes' votes, or with two classes the margin."""

    def __init__(self, fold: Fold, prices: Floats, gamma: str | float) -> None:
        """A gamma of 0 asks for the linear kernel."""
        train, test = fold.centred()
        ordered, counts, _ = by_class(train, fold.labels)
        self._data = SvmData(
            train=ordered,
            bounds=bounds_of(counts),
            prices=prices[np.argsort(fold.labels, kind="stable")],
            test=np.pad(test, ((0, 0), (0, -test.shape[1] % BLOCK))),
        )
        largest_pair = int(np.sort(counts)[-2:].sum())
        self._pair_rows = math.ceil(largest_pair / BLOCK) * BLOCK
        self._gamma = gamma
        # Each ends with a 0, for a subset's padding to index.
        self._variances = np.append((train**2).mean(axis=1), 0.0)
        self._means = np.append(np.zeros(len(train)) if fold.standard else fold.scaling.means, 0.0)

    def gammas(self, subsets: Ints) -> Floats:
        """Each subset's. For `scale` it is one over the sum of its columns' mean squares about the mean of them all."""
        if not isinstance(self._gamma, str):
            return np.full(len(subsets), self._gamma)
        used = subsets >= 0
        sizes = used.sum(axis=1)
        if self._gamma == "auto":
            return np.asarray(1 / sizes)
        # Running sums, unlike NumPy's pairwise ones, are not changed by the padding that a batch brings.
        means = self._means[subsets]
        overall_means = means.cumsum(axis=1)[:, -1:] / sizes[:, None]
        between_columns = np.where(used, (means - overall_means) ** 2, 0.0)
        totals = (self._variances[subsets] + between_columns).cumsum(axis=1)[:, -1]
        return 1 / np.where(totals > 0, totals, 1.0)

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        subsets = moves.afresh().edits
        size = subsets.shape[1]
        gammas = self.gammas(subsets)
        dual = self._empty_dual(size)
        work = SvmWork.empty(self._data, size)
        effort = _TERMS_A_CALL // (size + _EXP_TERMS)
        _THREAD_CACHE.user = work
        while not fit_each(self._data, subsets, gammas, dual, work, effort, decisions):
            yield
            if _THREAD_CACHE.user is not work:  # Another fit has had the cache meanwhile.
                dual.cached[:] = -1
                _THREAD_CACHE.user = work

    def _empty_dual(self, size: int) -> Dual:
        rows = self._pair_rows
        affordable_cells = KERNEL_CACHE_BYTES // np.float32().itemsize
        cells = max(min(rows * (rows + 1), affordable_cells), _LEAST_CACHED_ROWS * rows)
        self._cache = _THREAD_CACHE.with_room_for(cells)
        coefficients, lower, upper, slack, own_kernel = aligned_zeros(5, rows)
        return Dual(
            points=aligned_zeros(size * rows),
            coefficients=coefficients,
            lower=lower,
            upper=upper,
            slack=slack,
            own_kernel=own_kernel,
            cache=self._cache[:cells],
            cached=np.empty(rows + 1, np.int64),
        )
