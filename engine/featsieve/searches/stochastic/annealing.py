import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.searches.base import SHARD_SECONDS, STEP_SECONDS, Shards
from featsieve.searches.stochastic.base import Evaluations, Stochastic, default_rounds, sample
from featsieve.subsets.moves import NONE, Moves, Subset
from featsieve.subsets.space import Space
from featsieve.types import Array, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_USUAL_ACCEPTANCE = 0.03
_PROPOSING_SECONDS = 30e-6
_SIZE_PRICE = 0.7
"""What one more unit costs, in temperatures. Without it a chain would drift to larger subsets wherever J is flat."""


@dataclass(frozen=True)
class Chain:
    subset: Subset
    score: float
    peak: float
    """The best J after the first quarter, by when the heat has undone whatever the chain started from."""
    scale: float
    """The usual size of a change in J between neighbours, the unit of temperature."""
    spent: int
    acceptance: float


@dataclass(frozen=True)
class Schedule:
    pool: Array
    """The units that may be added."""
    high: int
    waiting: tuple[int, ...]
    """The numbers of the chains still to run, the current one first."""
    chain: Chain | None = None
    peaks: tuple[float, ...] = ()
    """The best J of each chain that has ended."""


class SimulatedAnnealing(Stochastic):
    """Adds, removes and swaps features at random, accepting a worse subset with a chance that falls as it cools."""

    name: Literal["simulated_annealing"] = "simulated_annealing"
    """Which search."""
    evaluations: Evaluations | None = None
    """How many subsets to score, over all the restarts. The default grows with the problem."""
    restarts: int | None = Field(None, ge=1, le=1000)
    """How many independent runs share the evaluations. They run side by side where that pays."""
    start_temperature: float = Field(0.35, gt=0, le=1e6)
    """The first temperature, in units of the usual change in J between neighbouring subsets, which is measured."""
    end_temperature: float = Field(0.05, gt=0, le=1e6)
    """The last temperature, in the same units."""

    state_type = Schedule

    def resolve(self, problem: SearchProblem) -> Self:
        if self.end_temperature > self.start_temperature:
            raise SpecError("search.end_temperature", f"it must be at most start_temperature, {self.start_temperature}")
        evaluations = self.evaluations or default_rounds(problem, one_proposal(problem), 300, 50)
        restarts = self.restarts or min(max(evaluations // (75 * problem.neighbours), 1), 64)
        return self.model_copy(update={"evaluations": evaluations, "restarts": min(restarts, evaluations)})

    @property
    def _length(self) -> int:
        return (self.evaluations or 1) // (self.restarts or 1)

    def estimate(self, problem: SearchProblem) -> Effort:
        return one_proposal(problem).times(self.evaluations or 1)

    def start(self, evaluator: "Evaluator") -> Schedule:
        return Schedule(np.arange(evaluator.space.count), evaluator.space.high, tuple(range(self.restarts or 1)))

    def first_subset(self, evaluator: "Evaluator", random: Generator) -> Subset:
        return tuple(sample(1, evaluator.space, random)[0].nonzero()[0].tolist())

    def step(self, state: Schedule, evaluator: "Evaluator") -> Schedule:
        random = evaluator.random(state.waiting[0], state.chain.spent if state.chain else 0)
        chain = (
            self._cool(state, state.chain, evaluator, random) if state.chain else self._heat(state, evaluator, random)
        )
        if chain.spent < self._length:
            return replace(state, chain=chain)
        return replace(state, waiting=state.waiting[1:], chain=None, peaks=(*state.peaks, chain.peak))

    def _heat(self, state: Schedule, evaluator: "Evaluator", random: Generator) -> Chain:
        subset = self.first_subset(evaluator, random)
        score = float(evaluator.score(Moves.listing([subset]))[0])
        return Chain(subset, score, FAILED, 0.0, 1, 0.5)

    def _cool(self, state: Schedule, chain: Chain, evaluator: "Evaluator", random: Generator) -> Chain:
        """Proposals are scored in batches. Taking any that passes is the same chain as trying them one by one."""
        problem, space = evaluator.problem, evaluator.space
        subset, score, peak, scale = chain.subset, chain.score, chain.peak, chain.scale
        spent, acceptance, seconds = chain.spent, chain.acceptance, 0.0
        members, outside = _sides(subset, state.pool, space)
        while spent < self._length and seconds < STEP_SECONDS:
            cost = problem.cost(len(subset))
            length = min(_batch_length(cost.batch, cost.edit, acceptance), problem.neighbours, self._length - spent)
            draws = random.random((4, length))
            moves = _propose(members, outside, state.high, space, draws)
            scores = evaluator.score(moves)
            changes = scores - score
            if len(real := np.abs(changes[(changes != 0) & (np.abs(changes) < -FAILED / 2)])):
                usual = float(np.sort(real)[len(real) // 2])
                scale += (usual - scale) * min(len(real) / min(spent, 2 * problem.neighbours), 1) if scale else usual
            growth = (
                (moves.edits[:, 0] == NONE).astype(int) - (moves.edits[:, 1] == NONE) if space.low < state.high else 0
            )
            cooled = (self.end_temperature / self.start_temperature) ** (spent / self._length)
            temperature = (scale or 1e-200) * self.start_temperature * cooled
            passing = (changes >= temperature * (np.log1p(-draws[3, : len(changes)]) + _SIZE_PRICE * growth)).nonzero()[
                0
            ]
            spent, seconds = spent + length, seconds + cost.batch + _PROPOSING_SECONDS + length * cost.edit
            acceptance += (len(passing) / length - acceptance) * min(length * acceptance / 8, 0.5)
            if len(passing):
                taken = int(passing[int(random.random() * len(passing))])
                subset, score = moves.subset(taken), float(scores[taken])
                members, outside = _sides(subset, state.pool, space)
            if 4 * spent > self._length:
                peak = max(peak, float(scores.max(initial=score)))
        return Chain(subset, score, peak, scale, spent, acceptance)

    def finished(self, state: Schedule) -> bool:
        return not state.waiting

    def side_by_side(self, state: Schedule) -> tuple[int, ...]:
        return state.waiting[:64]

    def split(self, state: Schedule, evaluator: "Evaluator") -> Shards | None:
        chains = self.side_by_side(state)
        if state.chain or len(chains) < 2 or one_proposal(evaluator.problem).seconds * self._length < SHARD_SECONDS:
            return None
        return Shards([Schedule(state.pool, state.high, (chain,)) for chain in chains], self._length)

    def join(self, state: Schedule, shards: list[Schedule], evaluator: "Evaluator") -> Schedule:
        cut_short = tuple(chain for shard in shards for chain in shard.waiting)
        peaks = (*state.peaks, *(peak for shard in shards for peak in shard.peaks))
        return replace(state, waiting=cut_short + state.waiting[len(shards) :], peaks=peaks)


def one_proposal(problem: SearchProblem) -> Effort:
    size = problem.typical_size
    cost = problem.cost(size)
    length = min(_batch_length(cost.batch, cost.edit, _USUAL_ACCEPTANCE), problem.neighbours)
    swap = cost.edit + min((cost.fresh - cost.edit) / max(size, 1), cost.edit)
    return Effort(1, swap + (cost.batch + _PROPOSING_SECONDS) / length, min(problem.space.high, 4 * size))


def _batch_length(batch_seconds: float, each_seconds: float, acceptance: float) -> int:
    """Balances the cost of a batch against the proposals wasted once one has passed."""
    return int(math.sqrt(2 * (batch_seconds + _PROPOSING_SECONDS) / each_seconds / max(acceptance, 1e-3))) + 1


def _sides(subset: Subset, pool: Ints, space: Space) -> tuple[Ints, Ints]:
    outside = np.zeros(space.count, bool)
    outside[pool] = True
    members = np.array(subset, np.int64)
    outside[members] = False
    return members, outside.nonzero()[0]


def _propose(members: Ints, outside: Ints, high: int, space: Space, draws: np.ndarray) -> Moves:
    """Random allowed moves, with those that remove the same unit side by side, where a scorer can share their work."""
    nothing = np.array([NONE])
    removed = (members if len(members) else nothing)[(np.sort(draws[0]) * len(members)).astype(np.int64)]
    added = (outside if len(outside) else nothing)[(draws[1] * len(outside)).astype(np.int64)]
    if space.low < high:
        # Swaps are most of a subset's neighbours, and get most of the proposals.
        removed[(draws[2] < 0.15) & (len(members) < high)] = NONE
        added[(draws[2] > 0.85) & (len(members) > space.low)] = NONE
    moves = Moves.swapping(members, removed, added)
    if space.priced or not (len(members) and len(outside)):
        sizes = len(members) + (added != NONE).astype(int) - (removed != NONE)
        allowed = (removed != added) & (sizes >= space.low) & (moves.sums(space.costs) <= space.allowance)
        return moves.take(allowed)
    return moves
