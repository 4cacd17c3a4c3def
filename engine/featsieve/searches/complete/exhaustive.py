"""Exhaustive search, through ranges of the subsets' numbering, which can be cut anywhere among the workers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from featsieve.costs.searches import exhaustive_seconds
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import MOST_SHARDS, SHARD_SECONDS, STEP_SECONDS, Search, Shards
from featsieve.searches.complete.combinations import Numbering, numbering
from featsieve.subsets.moves import Moves
from featsieve.subsets.space import Space

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

# In hexadecimal, since Python refuses to write a decimal of over 4,300 digits.
Number = Annotated[int, PlainValidator(lambda text: int(text, 16)), PlainSerializer(hex)]
# A batch is long enough to share its base's work, and short enough for its list to take a few megabytes.
_SHORTEST_BATCH = 32
_LONGEST_BATCH = 50_000
_BEYOND_ANY_BUDGET = 1e20


@dataclass(frozen=True)
class Runs:
    """The state of the search."""

    open: tuple[tuple[Number, Number], ...]
    """The ranges of the numbering that are still to be scored."""

    @property
    def left(self) -> int:
        return sum(end - start for start, end in self.open)


def _numbering(space: Space) -> Numbering:
    return numbering(space.count, space.low, space.high)


def _seconds_each(problem: SearchProblem, size: int) -> float:
    space = problem.space
    cost = problem.cost(size)
    compiled = bool(cost.proof) and problem.single_columns and not space.priced
    if problem.criterion.iterative and not compiled:
        return cost.fresh
    # The nearer a size is to all the units, the fewer subsets share each parent.
    parents = min(size / (space.count - size + 1), size)
    return exhaustive_seconds(cost, parents, compiled)


class Exhaustive(Search):
    """Scores every allowed subset, and so proves the optimum."""

    name: Literal["exhaustive"] = "exhaustive"
    """Which search."""

    state_type = Runs
    complete = True

    def estimate(self, problem: SearchProblem) -> Effort:
        space = problem.space
        counts = space.subsets_by_size
        seconds = 0.0
        so_far = 0.0
        for size, count in enumerate(counts.tolist(), space.low):
            seconds += count * _seconds_each(problem, size) + problem.cost(size).batch
            so_far += count
            if so_far > _BEYOND_ANY_BUDGET:  # Larger sizes are never reached, and so cost no memory.
                return Effort(float(counts.sum()), seconds * float(counts.sum() / so_far), size)
        return Effort(so_far, seconds, space.high)

    def start(self, evaluator: "Evaluator") -> Runs:
        return Runs(((0, _numbering(evaluator.space).total),))

    def step(self, state: Runs, evaluator: "Evaluator") -> Runs:
        space = evaluator.space
        start, end = state.open[0]
        first = _numbering(space).subset(start)
        stop = min(end, _numbering(space).end_of_size(len(first)))
        most = int(STEP_SECONDS / _seconds_each(evaluator.problem, len(first))) + 1
        compiled = evaluator.journal.complete_search if len(first) > 1 and not space.priced else None
        if compiled and compiled.enumerates(space.count):
            start += evaluator.enumerate(first, min(most, stop - start))
        else:
            length = min(max(most, _SHORTEST_BATCH), stop - start, _LONGEST_BATCH)
            start = _score_listed(evaluator, first, stop, length)
        if start < end:
            return Runs(((start, end), *state.open[1:]))
        return Runs(state.open[1:])

    def finished(self, state: Runs) -> bool:
        return not state.open

    def open_share(self, state: Runs, evaluator: "Evaluator") -> float | None:
        space = evaluator.space
        return None if space.priced else state.left / _numbering(space).total

    def split(self, state: Runs, evaluator: "Evaluator") -> Shards | None:
        whole = self.estimate(evaluator.problem)
        left = state.left
        seconds = whole.within(min(left, evaluator.limit - evaluator.evaluations, whole.evaluations)).seconds
        seconds = min(seconds, evaluator.deadline - evaluator.clock())
        parts = int(min(seconds / SHARD_SECONDS, MOST_SHARDS))
        if parts < 2:
            return None
        cuts: list[tuple[int, int]] = []
        for start, end in state.open:
            pieces = max(parts * (end - start) // left, 1)
            cuts += pairwise(start + (end - start) * piece // pieces for piece in range(pieces + 1))
        cuts = [(start, end) for start, end in cuts if start < end]
        parts = min(parts, len(cuts))
        # Costs can leave most of the work in a few ranges, which then come back to be cut again.
        quota = int(whole.evaluations * 2 / parts) + 1 if evaluator.space.priced else None
        return Shards([Runs(tuple(cuts[part::parts])) for part in range(parts)], 1, quota)

    def join(self, state: Runs, shards: list[Runs], evaluator: "Evaluator") -> Runs:
        return Runs(tuple(sorted(run for shard in shards for run in shard.open)))


def _score_listed(evaluator: "Evaluator", cursor: np.ndarray, stop: int, most: int) -> int:
    """Score the next affordable subsets before number `stop`. Returns the number to go on from."""
    from featsieve.searches.complete.combinations_kernel import list_subsets

    space = evaluator.space
    subsets = np.empty((evaluator.quota(most), len(cursor)), np.int64)
    last = _numbering(space).subset(stop - 1)
    filled, more = list_subsets(cursor, last, space.costs[:-1], space.allowance, subsets)
    if evaluator.problem.criterion.iterative or filled < 2:
        evaluator.score(Moves.fresh(subsets[:filled]))
    else:
        # What the first and the last begin with, they all do.
        shared = int((subsets[0] != subsets[filled - 1]).argmax())
        evaluator.score(Moves(subsets[0, :shared], subsets[:filled, shared:], 0))
    return _numbering(space).number(cursor) if more else stop
