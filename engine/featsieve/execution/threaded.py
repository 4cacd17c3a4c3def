"""Shares a batch's subsets and folds among the cores that are free. Kernels release the GIL, so threads will do."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from featsieve.criteria.base import CompleteSearch, Scorer, mean_of_folds
from featsieve.steps import Steps, finish
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_WORTH_A_THREAD_SECONDS = 250e-6
"""Handing work to a thread and waiting for it takes a good part of this."""
_ROUND_SECONDS = 0.5
"""The longest that an interruption waits."""


class Cores:
    """The cores of a job that runs in this process, and the threads that help its tasks."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.tasks: set[object] = set()
        """The tasks that are running now."""
        self.helpers = ThreadPoolExecutor(count, "featsieve")

    @property
    def each(self) -> int:
        """How many a running task may use."""
        return self.count // max(len(self.tasks), 1)


class Threaded(Scorer):
    """No score depends on the batch that it came in, so none depends on how many cores there are."""

    def __init__(self, own: Scorer, another: Callable[[], Scorer], cores: Cores) -> None:
        """A scorer has working arrays, so each helping thread gets `another`."""
        self.exact = own.exact
        self.margin = own.margin
        self.failure = own.failure
        self._scorers = [own]
        self._another = another
        self._cores = cores
        self._seconds_each = 0.0

    @property
    def own(self) -> Scorer:
        """The task's own scorer, which scores any lone subset that has no folds to share out."""
        return self._scorers[0]

    @property
    def regularisation(self) -> dict[str, float]:
        return self._scorers[0].regularisation

    @property
    def pieces_at_once(self) -> int:
        return self._cores.count

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        by_fold = np.empty((self._scorers[0].fold_count, moves.total))
        # Folds take long enough to prepare that even the first batch is worth sharing.
        each = self._seconds_each
        if not each and len(by_fold) > 1:
            each = _WORTH_A_THREAD_SECONDS
        worth = each * by_fold.size / _WORTH_A_THREAD_SECONDS
        parts = max(int(min(self._cores.each, by_fold.size, worth)), 1)
        while len(self._scorers) < parts:
            self._scorers.append(self._another())
        cuts = pairwise(by_fold.size * part // parts for part in range(parts + 1))
        shares = [_fill(by_fold, *cut, scorer, moves) for scorer, cut in zip(self._scorers, cuts, strict=False)]
        start = time.perf_counter()
        yield from shares[0] if parts == 1 else self._side_by_side(shares)
        self._seconds_each = (time.perf_counter() - start) * parts / max(by_fold.size, 1)
        return mean_of_folds(by_fold)

    def _side_by_side(self, shares: list[Steps[None]]) -> Steps[None]:
        """In rounds, between which no thread is at work, so that the batch can be set aside or interrupted."""
        while True:
            end = time.perf_counter() + _ROUND_SECONDS
            helping = [self._cores.helpers.submit(_advance, share, end) for share in shares[1:]]
            ended = [_advance(shares[0], end), *(each.result() for each in helping)]
            shares = [share for share, done in zip(shares, ended, strict=True) if not done]
            if not shares:
                return
            yield

    def score_moves(self, moves: Moves) -> Floats:
        return finish(self.score_in_steps(moves))

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        return self._scorers[0].fold_scores(columns)

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return self._scorers[0].importances(columns)

    def empty_score(self) -> float:
        return self._scorers[0].empty_score()

    def complete_search(self, starts: Ints, columns: Ints) -> CompleteSearch | None:
        return self._scorers[0].complete_search(starts, columns)


def _fill(by_fold: Floats, start: int, stop: int, scorer: Scorer, moves: Moves) -> Steps[None]:
    """A run of the cells of folds x moves. Whole folds go to one thread, which spares the others preparing them."""
    while start < stop:
        fold, first = divmod(start, moves.total)
        folds = 1 if first else max((stop - start) // moves.total, 1)
        part = slice(first, min(first + stop - start, moves.total))
        scores = yield from scorer.score_on_folds(moves.take(part), range(fold, fold + folds))
        by_fold[fold : fold + folds, part] = scores
        start += folds * (part.stop - first)


def _advance(share: Steps[None], end: float) -> bool:
    """Whether it has ended by then."""
    return all(time.perf_counter() < end for _ in share)
