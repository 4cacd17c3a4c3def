"""The one gate for scores. It owns the budget, failed scores, the tie rule and the archive."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from featsieve.evaluation.archive import Archive, Entry, Milestone, Tally
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.problem import SearchProblem
from featsieve.evaluation.shortlist import rounded_scores, shortlist
from featsieve.evaluation.ties import FAILED
from featsieve.steps import Steps, Value
from featsieve.subsets.moves import Moves, Subset
from featsieve.subsets.nodes import Goal, OpenNodes
from featsieve.types import Bools, Floats, Ints

_LISTED_SIZES = 256
"""`by_size` keeps this many sizes from 0 and from the least asked for, so that it cannot grow as features squared."""


class QuotaSpent(Exception):
    pass


class Evaluator:
    def __init__(self, problem: SearchProblem, journal: ScoreJournal, top: int, seed: int) -> None:
        self.problem, self.space, self.journal = problem, problem.space, journal
        self.top, self._seed = top, seed
        sizes = np.arange(self.space.count + 1)
        self._allowed = (self.space.low <= sizes) & (sizes <= self.space.high)
        self._listed = (sizes <= _LISTED_SIZES) | (self._allowed & (sizes < self.space.low + _LISTED_SIZES))
        self._listed[-1] = True
        self._ones = np.append(np.ones(self.space.count, np.int64), 0)
        self.limit: float = math.inf
        self.stage = 0
        self.prepared: dict[str, Any] = {}
        """What a search has derived from the table for all its steps. It must be able to make that again."""
        self.deadline = math.inf
        """The time on `clock` at which the search, or this shard of it, must stop."""
        self.clock: Callable[[], float] = float
        self.restore(Tally())

    def restore(self, tally: Tally) -> None:
        self.evaluations, self.failures = tally.evaluations, tally.failures
        self._adopt(tally.archive)

    @property
    def tally(self) -> Tally:
        return Tally(self.archive, self.evaluations, self.failures)

    def _adopt(self, archive: Archive) -> None:
        self.archive = archive
        thresholds = np.where(self._listed, FAILED / 2, math.inf)
        thresholds[[entry.size for entry in archive.by_size]] = [entry.rounded for entry in archive.by_size]
        last = archive.top[-1].rounded if len(archive.top) == self.top else FAILED / 2
        thresholds[self._allowed] = np.minimum(thresholds[self._allowed], last)
        self._thresholds = thresholds - np.abs(np.minimum(thresholds, -FAILED)) * self.journal.scorer.margin

    @property
    def thresholds(self) -> Floats:
        """By size: a J at or below this cannot enter the result, whatever rounding and the tie rule do."""
        thresholds = np.where(self._allowed, self._thresholds, -FAILED)
        return np.where(self._allowed, thresholds - np.abs(thresholds) * 2e-9 - 1e-300, math.inf)

    def quota(self, wanted: float) -> int:
        """How many of `wanted` evaluations may still be made. Raises QuotaSpent if none."""
        if self.evaluations >= self.limit:
            raise QuotaSpent
        return int(min(wanted, self.limit - self.evaluations))

    def work(self, name: Hashable, steps: Steps[Value]) -> Value:
        """Do a search's own long work, which `name` tells from its other work. The step must score nothing after it."""
        return self.journal.work.run((self.stage, name), steps)

    def give_up(self) -> None:
        """End the current stage as if its quota were spent."""
        raise QuotaSpent

    def random(self, *keys: int) -> np.random.Generator:
        """A generator that follows from the seed and the keys, so that a search's state needs only those."""
        return np.random.default_rng([self._seed, self.stage, *keys])

    def score(self, moves: Moves) -> Floats:
        """Each subset's J to ten digits, or FAILED."""
        affordable = self.quota(moves.total) if moves.total else 0
        parts = []
        for piece, scores in self.journal.pieces(moves if affordable == moves.total else moves.take(slice(affordable))):
            rounded, failures = rounded_scores(scores)
            self.evaluations += piece.total
            self.failures += failures
            self._offer(piece, scores, rounded)
            parts.append(rounded)
        if affordable < moves.total:
            raise QuotaSpent
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])

    def best(self, moves: Moves) -> Entry:
        """The first in rank of subsets of one size."""
        rounded = self.score(moves)
        rows = shortlist(rounded, moves.sums(self.space.relevance), len(moves.base), 1, self.journal.scorer.margin)
        return min(self._entries(moves, rows, rounded[rows], rescore=len(rows) > 1))

    def order(self, masks: Bools, rounded: Floats) -> Ints:
        """Subsets from best to worst."""
        return np.lexsort((-(masks @ self.space.relevance[:-1]), masks.sum(axis=1), -rounded))

    def enumerate(self, first: Ints, most: int) -> int:
        """Run the compiled exhaustive search from the subset `first`. Returns how many it scored."""
        assert self.journal.complete_search
        threshold = float(self.thresholds[len(first)])
        scored, contenders = self.journal.complete_search.enumerate(
            self.space.count, first, self.quota(most), threshold
        )
        self._admit(scored, contenders)
        return scored

    @property
    def goal(self) -> Goal:
        return Goal(self.thresholds, self.space.high, self.space.costs[:-1], self.space.allowance)

    def explore(self, roles: np.ndarray, share: float, most: int) -> OpenNodes | None:
        """Run the compiled branch and bound on a node. Returns what is left of it, or None if it cannot be run."""
        compiled, quota = self.journal.complete_search, self.quota(most)
        if compiled is None or self.limit - self.evaluations < self.space.count:
            return None
        try:
            scored, contenders, left = compiled.explore(roles, share, self.goal, quota)
        except np.linalg.LinAlgError:
            return None
        self._admit(scored, contenders)
        return left

    def _admit(self, scored: int, contenders: Moves) -> None:
        self.evaluations += scored
        for piece, scores in self.journal.pieces(contenders.afresh()) if contenders.total else ():
            self._offer(piece, scores, rounded_scores(scores)[0])

    def _offer(self, moves: Moves, scores: Floats, rounded: Floats) -> None:
        sizes = moves.sums(self._ones)
        rows = (rounded >= self._thresholds[sizes]).nonzero()[0]
        if len(rows) and self.space.priced:
            rows = rows[moves.take(rows).sums(self.space.costs) <= self.space.allowance]
        if not len(rows):
            return
        if len(rows) > 1:
            relevance, chosen = moves.take(rows).sums(self.space.relevance), []
            for size in set(sizes[rows].tolist()):
                alike, count = sizes[rows] == size, self.top if self._allowed[size] else 1
                among = rows[alike]
                chosen.append(
                    among[shortlist(rounded[among], relevance[alike], size, count, self.journal.scorer.margin)]
                )
            rows = np.sort(np.concatenate(chosen))
        self.record(self._entries(moves, rows, scores[rows], rescore=True))

    def record(self, entries: list[Entry]) -> None:
        entries = [entry for entry in entries if entry.rounded > FAILED]
        allowed = (entry for entry in entries if self._allowed[entry.size])
        archive = self.archive.joined(allowed, (entry for entry in entries if self._listed[entry.size]), self.top)
        if archive.top[:1] != self.archive.top[:1]:
            archive = archive.with_milestones([Milestone(self.clock(), self.evaluations, archive.top[0].score, False)])
        elif not archive.top and (leaders := set(archive.by_size).difference(self.archive.by_size)):
            archive = archive.with_milestones([Milestone(self.clock(), self.evaluations, min(leaders).score, True)])
        if archive != self.archive:
            self._adopt(archive)

    def _entries(self, moves: Moves, rows: Ints, scores: Floats, rescore: bool) -> list[Entry]:
        subsets = [moves.subset(row) for row in rows]
        if rescore and not (self.journal.scorer.exact or moves.is_fresh):
            scores = self.journal.measure(Moves.listing(subsets))
        return self.entries(subsets, scores)

    def entries(self, subsets: list[Subset], scores: Floats) -> list[Entry]:
        space, rounded = self.space, rounded_scores(scores)[0].tolist()
        return [
            Entry(-key, len(units), -float(space.relevance[list(units)].sum()), space.features(units), units, score)
            for units, key, score in zip(subsets, rounded, np.fmax(scores, FAILED).tolist(), strict=True)
        ]
