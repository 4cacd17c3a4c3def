"""Shares a batch of subsets among the cores that nothing else is using. Kernels release the GIL, so threads will do."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from featsieve.criteria.base import CompleteSearch, Scorer
from featsieve.steps import Steps, finish
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_WORTH_A_THREAD_SECONDS = 250e-6


class Cores:
    def __init__(self, count: int) -> None:
        self.count, self.tasks = count, set[object]()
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
        self._scorers, self._another, self._cores = [own], another, cores
        self.exact, self.margin, self.failure = own.exact, own.margin, own.failure
        self._seconds_each = 0.0

    @property
    def regularisation(self) -> dict[str, float]:
        return self._scorers[0].regularisation

    @property
    def pieces_at_once(self) -> int:
        return self._cores.count

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        parts = max(
            min(self._cores.each, moves.total, int(self._seconds_each * moves.total / _WORTH_A_THREAD_SECONDS)), 1
        )
        first, *others = (
            moves.take(slice(*cut)) for cut in pairwise(moves.total * n // parts for n in range(parts + 1))
        )
        while len(self._scorers) < parts:
            self._scorers.append(self._another())
        start = time.perf_counter()
        helping = [
            self._cores.helpers.submit(scorer.score_moves, part)
            for scorer, part in zip(self._scorers[1:], others, strict=False)
        ]
        steps = self._scorers[0].score_in_steps(first)
        # Work that others are helping with is never set aside, since their scorers must be free for the next.
        own = finish(steps) if helping else (yield from steps)
        self._seconds_each = (time.perf_counter() - start) / max(first.total, 1)
        return np.concatenate([own, *(part.result() for part in helping)]) if helping else own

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
