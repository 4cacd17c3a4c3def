"""Gets scores from a scorer: in columns, in pieces short enough to pause between, and never twice where that pays.

A search's step is a pure function of its state and the scores that it is given. So the journal can pause one halfway:
it records the step's scores, and replays them when the step is run again from its start.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

import numpy as np

from featsieve.arrays import bounds_of, ranges
from featsieve.criteria.base import CompleteSearch, Scorer
from featsieve.data.columns.design import Design
from featsieve.evaluation.long_work import LongWork, Paused
from featsieve.evaluation.problem import SearchProblem
from featsieve.steps import Steps
from featsieve.subsets.moves import NONE, Moves, Subset, packed
from featsieve.types import Floats, Ints

_PIECE_SECONDS = 0.04
"""Short enough to keep to a slice, and long enough for Python's share to be small."""
_PIECE_CELLS = 1 << 21
"""Subsets times columns: 16 MiB of indices."""
_CACHE_ENTRIES = 1 << 19
"""About 50 MB. A cache that is full starts again."""
_WORTH_CACHING_SECONDS = 3e-6
"""A quicker score is made again sooner than it is stored and looked up."""
_EMPTY: Floats = np.empty(0)


@lru_cache(8)
def _hashes(units: int) -> Ints:
    """A random number for each unit, and 0 for NONE. A subset's key is their sum, as in Zobrist's hashing."""
    return np.append(np.random.default_rng(0).integers(-(2**63), 2**63, units), 0)


class ScoreJournal:
    """Stands between the evaluator, which thinks in units, and the scorer, which thinks in columns."""

    def __init__(self, problem: SearchProblem, design: Design, scorer: Scorer) -> None:
        self.design = design
        self.scorer = scorer
        self._problem = problem
        space = problem.space
        features = np.array([feature for members in space.members for feature in members])
        widths = np.diff(design.starts)[features]
        columns = ranges(design.starts[features], widths)
        unit_of_feature = np.repeat(np.arange(len(space.members)), [len(members) for members in space.members])
        units = np.repeat(unit_of_feature, widths)
        if problem.criterion.skips_reference_levels:
            used = ~design.reference[columns]
            columns = columns[used]
            units = units[used]
        # Each ends with an entry for NONE to index.
        self._columns = np.append(columns, NONE)
        self._widths = np.append(np.bincount(units), 0)
        self._starts = bounds_of(self._widths[:-1])
        self._included = self._columns[self._starts[space.count] : -1]
        self._single_columns = bool(self._starts[space.count] == space.count)
        self._hashes = _hashes(space.count)
        self._cache: dict[int, float] = {}
        self._recorded: list[Floats] = []
        self._replay = _EMPTY
        self.work = LongWork()
        self._may_pause = False

    def resume(self, recorded: Floats, starts: int, interrupt: Callable[[], bool]) -> None:
        """Begin a slice, with the scores that its first step had when it was paused."""
        self._recorded = []
        self._replay = recorded
        self._may_pause = False  # Every slice gets somewhere.
        self.work.starts = starts
        self.work.interrupt = interrupt

    def end_step(self) -> None:
        """Forget the step's scores, since it will not be run again."""
        self._recorded = []
        self._replay = _EMPTY
        self._may_pause = True

    @property
    def recorded(self) -> Floats:
        """The current step's scores so far, for a checkpoint."""
        return np.concatenate([*self._recorded, self._replay])

    @property
    def unit_columns(self) -> tuple[Ints, Ints]:
        """Every unit's columns end to end, and where each unit's start."""
        return self._columns[:-1], self._starts

    @cached_property
    def complete_search(self) -> CompleteSearch | None:
        return self.scorer.complete_search(self._starts, self._columns[:-1])

    def columns(self, subset: Subset) -> Ints:
        """Those of these free units and of the included ones, ascending."""
        return np.sort(np.append(self._included, self._expand(np.array([subset], np.int64))))

    def _cut(self, moves: Moves) -> Iterator[tuple[Moves, Steps[Floats]]]:
        """The moves in order, a piece at a time, each with the work of scoring it."""
        size = len(moves.base) + moves.edits.shape[1] - moves.drops
        cost = self._problem.cost(min(size, self._problem.space.count))
        each = cost.fresh if moves.is_fresh else cost.edit
        in_time = int(max(_PIECE_SECONDS, cost.batch) / each)
        in_memory = _PIECE_CELLS // (moves.edits.shape[1] + 1)
        length = (min(in_time, in_memory) + 1) * self.scorer.pieces_at_once
        cached = each > _WORTH_CACHING_SECONDS and (self.scorer.exact or moves.is_fresh)
        for start in range(0, moves.total, length):
            piece = moves if length >= moves.total else moves.take(slice(start, start + length))
            yield piece, self._recall(piece) if cached else self._score(piece)

    def pieces(self, moves: Moves) -> Iterator[tuple[Moves, Floats]]:
        """The moves in order, a piece at a time, each with its scores: NaN where one failed. May raise Paused."""
        for piece, steps in self._cut(moves):
            if len(self._replay):
                scores = self._replay[: piece.total]
                self._replay = self._replay[piece.total :]
            elif self._may_pause and self.work.interrupt():
                raise Paused
            else:
                name = piece.base.tobytes(), piece.edits.tobytes(), piece.drops
                scores = self.work.run(name, steps)
                self._may_pause = True
            self._recorded.append(scores)
            yield piece, scores

    def measure(self, moves: Moves) -> Floats:
        """The scores, recorded but neither counted nor archived. May raise Paused."""
        return np.concatenate([_EMPTY, *(scores for _, scores in self.pieces(moves))])

    def unrecorded(self, moves: Moves) -> Steps[Floats]:
        """As `measure`, for work that is no step of a search."""
        parts = [_EMPTY]
        for _, steps in self._cut(moves):
            scores = yield from steps
            parts.append(scores)
            yield
        return np.concatenate(parts)

    def _recall(self, moves: Moves) -> Steps[Floats]:
        """Scores that depend on their subset alone, through the cache."""
        cache = self._cache
        keys = moves.sums(self._hashes)
        # No score is infinite, so that marks the unknown ones.
        scores = np.array([cache.get(key, np.inf) for key in keys.tolist()])
        unknown = (scores == np.inf).nonzero()[0]
        if len(unknown):
            new = yield from self._score(moves.take(unknown))
            scores[unknown] = new
            if len(cache) > _CACHE_ENTRIES:
                cache.clear()
            cache.update(zip(keys[unknown].tolist(), new.tolist(), strict=True))
        return scores

    def _score(self, moves: Moves) -> Steps[Floats]:
        in_columns = self._in_columns(moves)
        scores = yield from self.scorer.score_in_steps(in_columns.afresh() if moves.is_fresh else in_columns)
        if np.isfinite(scores).all():
            return scores
        if not moves.is_fresh:
            # An edit can fail where the subset itself would not.
            failed = np.flatnonzero(~np.isfinite(scores))
            parts = min(len(failed) * len(in_columns.base) // _PIECE_CELLS + 1, len(failed))
            for rows in np.array_split(failed, parts):
                scores[rows] = yield from self.scorer.score_in_steps(in_columns.take(rows).afresh())
        scores[~np.isfinite(scores)] = np.nan
        return scores

    def _in_columns(self, moves: Moves) -> Moves:
        if self._single_columns:
            base = self._columns[moves.base]
            edits = self._columns[moves.edits]
            drops = moves.drops
        else:
            [base] = self._expand(moves.base[None])
            dropped = self._expand(moves.edits[:, : moves.drops])
            added = self._expand(moves.edits[:, moves.drops :])
            edits = np.hstack([dropped, added])
            drops = dropped.shape[1]
        if len(self._included):
            base = np.append(self._included, base)
        return Moves(base, np.ascontiguousarray(edits), drops)

    def _expand(self, units: Ints) -> Ints:
        """Rows of units as rows of columns."""
        present = units[units != NONE]
        columns = self._columns[ranges(self._starts[present], self._widths[present])]
        return packed(columns, self._widths[units].sum(axis=1))
