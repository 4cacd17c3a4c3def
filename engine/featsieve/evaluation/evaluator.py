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
_ANY_SCORE = FAILED / 2
"""A threshold that every subset passes, unless it failed."""
_TIE_SHARE = 2e-9
"""Two units of the tenth digit: how far below a rounded score another can be, and still tie with it."""
_TIE_AT_ZERO = 1e-300


class QuotaSpent(Exception):
    """The stage has made all the evaluations that it may."""


class Evaluator:
    """What a search asks for scores. Whatever it scores is counted, and the best of it is archived."""

    def __init__(self, problem: SearchProblem, journal: ScoreJournal, top: int, seed: int) -> None:
        self.problem = problem
        self.space = problem.space
        self.journal = journal
        self.top = top
        """How many of the best subsets the archive keeps."""
        self._seed = seed
        sizes = np.arange(self.space.count + 1)
        self._allowed = (self.space.low <= sizes) & (sizes <= self.space.high)
        self._listed = (sizes <= _LISTED_SIZES) | (self._allowed & (sizes < self.space.low + _LISTED_SIZES))
        self._listed[-1] = True
        self._ones = np.append(np.ones(self.space.count, np.int64), 0)
        self.limit: float = math.inf
        """The count of evaluations at which the stage must stop."""
        self.stage = 0
        self.prepared: dict[str, Any] = {}
        """What a search has derived from the table for all its steps. It must be able to make that again."""
        self.deadline = math.inf
        """The time on `clock` at which the search, or this shard of it, must stop."""
        self.clock: Callable[[], float] = lambda: 0.0
        self.restore(Tally())

    def restore(self, tally: Tally) -> None:
        """Go back, or forward, to what was known at a checkpoint."""
        self.evaluations = tally.evaluations
        self.failures = tally.failures
        self._adopt(tally.archive)

    @property
    def tally(self) -> Tally:
        return Tally(self.archive, self.evaluations, self.failures)

    def _adopt(self, archive: Archive) -> None:
        """Take this archive, and work out the J that a subset of each size needs to enter it."""
        self.archive = archive
        self._archived = {entry.units: entry for entry in (*archive.by_size, *archive.top)}
        thresholds = np.where(self._listed, _ANY_SCORE, math.inf)
        thresholds[[entry.size for entry in archive.by_size]] = [entry.rounded for entry in archive.by_size]
        last = archive.top[-1].rounded if len(archive.top) == self.top else _ANY_SCORE
        thresholds[self._allowed] = np.minimum(thresholds[self._allowed], last)
        finite = np.minimum(thresholds, -FAILED)
        self._thresholds = thresholds - np.abs(finite) * self.journal.scorer.margin

    @property
    def thresholds(self) -> Floats:
        """By size: a J at or below this cannot enter the result, whatever rounding and the tie rule do."""
        allowed = self._thresholds[self._allowed]
        thresholds = np.full(len(self._allowed), math.inf)
        thresholds[self._allowed] = allowed - np.abs(allowed) * _TIE_SHARE - _TIE_AT_ZERO
        return thresholds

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
        within_quota = moves if affordable == moves.total else moves.take(slice(affordable))
        parts = []
        for piece, scores in self.journal.pieces(within_quota):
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
        size = len(moves.base)
        relevance = moves.sums(self.space.relevance)
        if self._is_cheaper_afresh(moves):
            moves = moves.afresh()
        rounded = self.score(moves)
        rows = shortlist(rounded, relevance, size, 1, self.journal.scorer.margin)
        subsets = [moves.subset(row) for row in rows]
        if len(subsets) == 1:
            return self._entry(subsets[0], float(rounded[rows[0]]), float(rounded[rows[0]]))
        return min(self._fresh_entries(moves, subsets, rounded[rows]))

    def _is_cheaper_afresh(self, moves: Moves) -> bool:
        """Whether edits would save less than the second batch takes in which their winners are scored again."""
        if self.journal.scorer.exact or self.problem.criterion.iterative or moves.is_fresh:
            return False
        cost = self.problem.cost(len(moves.base))
        return moves.total * (cost.fresh - cost.edit) < 2 * cost.batch

    def order(self, masks: Bools, rounded: Floats) -> Ints:
        """Subsets from best to worst."""
        relevance = masks @ self.space.relevance[:-1]
        return np.lexsort((-relevance, masks.sum(axis=1), -rounded))

    def enumerate(self, first: Ints, most: int) -> int:
        """Run the compiled exhaustive search from the subset `first`. Returns how many it scored."""
        compiled = self.journal.complete_search
        assert compiled
        threshold = float(self.thresholds[len(first)])
        scored, contenders = compiled.enumerate(self.space.count, first, self.quota(most), threshold)
        self._admit(scored, contenders)
        return scored

    @property
    def goal(self) -> Goal:
        """What branch and bound is looking for, as things stand."""
        return Goal(self.thresholds, self.space.high, self.space.costs[:-1], self.space.allowance)

    def explore(self, roles: np.ndarray, share: float, most: int) -> OpenNodes | None:
        """Run the compiled branch and bound on a node. Returns what is left of it, or None if it cannot be run."""
        quota = self.quota(most)
        compiled = self.journal.complete_search
        # The kernel scores a whole node, which may be more than the quota has left.
        if compiled is None or self.limit - self.evaluations < self.space.count:
            return None
        try:
            scored, contenders, left = compiled.explore(roles, share, self.goal, quota)
        except np.linalg.LinAlgError:
            return None
        self._admit(scored, contenders)
        return left

    def _admit(self, scored: int, contenders: Moves) -> None:
        """Count what a compiled search has scored, and score its contenders afresh."""
        self.evaluations += scored
        if not contenders.total:
            return
        for piece, scores in self.journal.pieces(contenders.afresh()):
            rounded, _ = rounded_scores(scores)
            self._offer(piece, scores, rounded)

    def _offer(self, moves: Moves, scores: Floats, rounded: Floats) -> None:
        """Archive those of some scored subsets that deserve it."""
        sizes = moves.sums(self._ones)
        rows = (rounded >= self._thresholds[sizes]).nonzero()[0]
        if len(rows) and self.space.priced:
            rows = rows[moves.take(rows).sums(self.space.costs) <= self.space.allowance]
        if len(rows) > 1:
            rows = rows[self._contenders(moves.take(rows), sizes[rows], rounded[rows])]
        # A search often comes back to the subsets that it has found.
        new = {row: subset for row in rows.tolist() if (subset := moves.subset(row)) not in self._archived}
        if new:
            self.record(self._fresh_entries(moves, list(new.values()), scores[list(new)]))

    def _contenders(self, moves: Moves, sizes: Ints, rounded: Floats) -> Ints:
        """The rows that could be among those that the archive keeps of their size, ascending."""
        relevance = moves.sums(self.space.relevance)
        chosen = []
        for size in set(sizes.tolist()):
            rows = (sizes == size).nonzero()[0]
            count = self.top if self._allowed[size] else 1
            chosen.append(rows[shortlist(rounded[rows], relevance[rows], size, count, self.journal.scorer.margin)])
        return np.sort(np.concatenate(chosen))

    def record(self, entries: list[Entry]) -> None:
        """Put entries in the archive, as far as they belong there."""
        entries = [entry for entry in entries if entry.rounded > FAILED]
        allowed = [entry for entry in entries if self._allowed[entry.size]]
        listed = [entry for entry in entries if self._listed[entry.size]]
        archive = self.archive.joined(allowed, listed, self.top)
        if archive == self.archive:
            return
        if not archive.top:
            leader = min(set(archive.by_size).difference(self.archive.by_size))
            archive = self._with_milestone(archive, leader, on_the_way=True)
        elif archive.top[:1] != self.archive.top[:1]:
            archive = self._with_milestone(archive, archive.top[0], on_the_way=False)
        self._adopt(archive)

    def _with_milestone(self, archive: Archive, leader: Entry, on_the_way: bool) -> Archive:
        return archive.with_milestones([Milestone(self.clock(), self.evaluations, leader.score, on_the_way)])

    def _fresh_entries(self, moves: Moves, subsets: list[Subset], scores: Floats) -> list[Entry]:
        """For some of the subsets of `moves`. They are scored again where the edits may have let their scores drift."""
        if self.journal.scorer.exact or moves.is_fresh:
            return self.entries(subsets, scores)
        known = [self._archived[subset] for subset in subsets if subset in self._archived]
        unknown = [subset for subset in subsets if subset not in self._archived]
        if not unknown:
            return known
        return known + self.entries(unknown, self.journal.measure(Moves.listing(unknown)))

    def entries(self, subsets: list[Subset], scores: Floats) -> list[Entry]:
        """Subsets with their scores, in the form that is ranked and archived."""
        rounded, _ = rounded_scores(scores)
        finite = np.fmax(scores, FAILED)
        return list(map(self._entry, subsets, finite.tolist(), rounded.tolist()))

    def _entry(self, units: Subset, score: float, rounded: float) -> Entry:
        relevance = float(self.space.relevance.take(units).sum())
        return Entry(-rounded, len(units), -relevance, self.space.features(units), units, score)
