"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983): the Metropolis rule, with geometric cooling."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from featsieve.costs.searches import PROPOSING_SECONDS, USUAL_ACCEPTANCE
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.searches.base import MOST_SHARDS, SHARD_SECONDS, STEP_SECONDS, Shards
from featsieve.searches.stochastic.base import Evaluations, Stochastic, default_rounds, sample
from featsieve.subsets.moves import NONE, Moves, Subset
from featsieve.subsets.space import Space
from featsieve.types import Array, Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

# The default effort, in sweeps of a subset's neighbours.
_DEFAULT_SWEEPS = 300
_SWEEPS_A_CHAIN = 75
_LEAST_EVALUATIONS = 50
_RESIZING_SHARE = 0.15
"""Of the proposals, for additions and again for removals. Swaps are most of a subset's neighbours, and get the rest."""
_FIRST_ACCEPTANCE = 0.5
_LEAST_ACCEPTANCE = 1e-3
_REMEMBERED_PASSES = 8
"""The acceptance is a running mean over about so many proposals that passed."""
_LEAST_SCALE = 1e-200
"""Stands in until some proposal has changed J."""
_LARGEST_OVER_TYPICAL = 4
"""How far a chain may be expected to grow."""
_SIZE_PRICE = 0.7
"""What one more unit costs, in temperatures. Without it a chain would drift to larger subsets wherever J is flat."""


@dataclass(frozen=True)
class Chain:
    """One run, from hot to cold."""

    subset: Subset
    score: float
    peak: float
    """The best J after the first quarter, by when the heat has undone whatever the chain started from."""
    scale: float
    """The usual size of a change in J between neighbours, the unit of temperature."""
    spent: int
    """The proposals that it has made."""
    acceptance: float
    """The share of them that passed of late."""


@dataclass(frozen=True)
class Schedule:
    """The state of the search."""

    pool: Array
    """The units that may be added."""
    high: int
    """The largest size."""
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
        evaluations = self.evaluations
        if evaluations is None:
            evaluations = default_rounds(problem, one_proposal(problem), _DEFAULT_SWEEPS, _LEAST_EVALUATIONS)
        restarts = self.restarts
        if restarts is None:
            restarts = min(max(evaluations // (_SWEEPS_A_CHAIN * problem.neighbours), 1), MOST_SHARDS)
        return self.model_copy(update={"evaluations": evaluations, "restarts": min(restarts, evaluations)})

    @property
    def _length(self) -> int:
        """The proposals of one chain."""
        return (self.evaluations or 1) // (self.restarts or 1)

    def estimate(self, problem: SearchProblem) -> Effort:
        return one_proposal(problem).times(self.evaluations or 1)

    def start(self, evaluator: "Evaluator") -> Schedule:
        return Schedule(np.arange(evaluator.space.count), evaluator.space.high, tuple(range(self.restarts or 1)))

    def first_subset(self, evaluator: "Evaluator", random: Generator) -> Subset:
        """Where a chain starts."""
        [mask] = sample(1, evaluator.space, random)
        return tuple(np.flatnonzero(mask).tolist())

    def step(self, state: Schedule, evaluator: "Evaluator") -> Schedule:
        number = state.waiting[0]
        if state.chain is None:
            chain = self._start_chain(evaluator, evaluator.random(number, 0))
        else:
            chain = self._cool(state, state.chain, evaluator, evaluator.random(number, state.chain.spent))
        if chain.spent < self._length:
            return replace(state, chain=chain)
        return replace(state, waiting=state.waiting[1:], chain=None, peaks=(*state.peaks, chain.peak))

    def _start_chain(self, evaluator: "Evaluator", random: Generator) -> Chain:
        subset = self.first_subset(evaluator, random)
        score = float(evaluator.score(Moves.listing([subset]))[0])
        return Chain(subset, score, peak=FAILED, scale=0.0, spent=1, acceptance=_FIRST_ACCEPTANCE)

    def _cool(self, state: Schedule, chain: Chain, evaluator: "Evaluator", random: Generator) -> Chain:
        """Proposals are scored in batches. Taking any that passes is the same chain as trying them one by one."""
        problem = evaluator.problem
        space = evaluator.space
        subset = chain.subset
        score = chain.score
        peak = chain.peak
        scale = chain.scale
        spent = chain.spent
        acceptance = chain.acceptance
        members, outside = _sides(subset, state.pool, space)
        seconds = 0.0
        while spent < self._length and seconds < STEP_SECONDS:
            cost = problem.cost(len(subset))
            length = min(_batch_length(cost.batch, cost.edit, acceptance), problem.neighbours, self._length - spent)
            *proposing_draws, accepting_draws = random.random((4, length))
            moves = _propose(members, outside, state.high, space, proposing_draws)
            scores = evaluator.score(moves)
            changes = scores - score
            scale = _updated_scale(scale, changes, memory=min(spent, 2 * problem.neighbours))

            # The Metropolis rule, as the least change that passes, in temperatures.
            bars = np.log1p(-accepting_draws[: moves.total])
            if space.low < state.high:
                bars += _SIZE_PRICE * _growth(moves)
            passing = np.flatnonzero(changes >= self._temperature(scale, spent) * bars)
            if len(passing):
                taken = int(passing[int(random.random() * len(passing))])
                subset = moves.subset(taken)
                score = float(scores[taken])
                members, outside = _sides(subset, state.pool, space)

            spent += length
            seconds = seconds + cost.batch + PROPOSING_SECONDS + length * cost.edit
            weight = min(length * acceptance / _REMEMBERED_PASSES, 0.5)
            acceptance += (len(passing) / length - acceptance) * weight
            if spent > self._length / 4:
                peak = max(peak, float(scores.max(initial=score)))
        return Chain(subset, score, peak, scale, spent, acceptance)

    def _temperature(self, scale: float, spent: int) -> float:
        cooled = (self.end_temperature / self.start_temperature) ** (spent / self._length)
        return float((scale or _LEAST_SCALE) * self.start_temperature * cooled)

    def finished(self, state: Schedule) -> bool:
        return not state.waiting

    def side_by_side(self, state: Schedule) -> tuple[int, ...]:
        """The chains that may run at once."""
        return state.waiting[:MOST_SHARDS]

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
    """With its share of a batch."""
    size = problem.typical_size
    cost = problem.cost(size)
    length = min(_batch_length(cost.batch, cost.edit, USUAL_ACCEPTANCE), problem.neighbours)
    swap = cost.edit + min((cost.fresh - cost.edit) / max(size, 1), cost.edit)
    return Effort(
        1, swap + (cost.batch + PROPOSING_SECONDS) / length, min(problem.space.high, _LARGEST_OVER_TYPICAL * size)
    )


def _batch_length(batch_seconds: float, each_seconds: float, acceptance: float) -> int:
    """Balances the cost of a batch against the proposals wasted once one has passed."""
    return (
        int(math.sqrt(2 * (batch_seconds + PROPOSING_SECONDS) / each_seconds / max(acceptance, _LEAST_ACCEPTANCE))) + 1
    )


def _sides(subset: Subset, pool: Ints, space: Space) -> tuple[Ints, Ints]:
    """The units that could leave the subset, and those of the pool that could join it."""
    outside = np.zeros(space.count, bool)
    outside[pool] = True
    members = np.array(subset, np.int64)
    outside[members] = False
    return members, outside.nonzero()[0]


def _updated_scale(scale: float, changes: Floats, memory: int) -> float:
    """A running mean, over about `memory` proposals, of each batch's median change in J."""
    sizes = np.abs(changes)
    real = sizes[(sizes > 0) & (sizes < -FAILED / 2)]  # Neither a tie nor a subset that failed.
    if not len(real):
        return scale
    median = float(np.sort(real)[len(real) // 2])
    if not scale:
        return median
    return scale + (median - scale) * min(len(real) / memory, 1)


def _growth(moves: Moves) -> Ints:
    """How many units each proposal adds: 1, 0 or -1."""
    removed, added = np.where(moves.edits.T == NONE, 0, 1)
    return np.asarray(added - removed)


def _drawn(units: Ints, draws: Floats) -> Ints:
    """One of the units for each draw between 0 and 1, or NONE if there are none."""
    if not len(units):
        return np.full(len(draws), NONE)
    return units[(draws * len(units)).astype(np.int64)]


def _propose(members: Ints, outside: Ints, high: int, space: Space, draws: list[Floats]) -> Moves:
    """Random allowed moves, with those that remove the same unit side by side, where a scorer can share their work."""
    removing_draws, adding_draws, kinds = draws
    removed = _drawn(members, np.sort(removing_draws))
    added = _drawn(outside, adding_draws)
    if space.low < high:
        if len(members) < high:
            removed[kinds < _RESIZING_SHARE] = NONE
        if len(members) > space.low:
            added[kinds > 1 - _RESIZING_SHARE] = NONE
    moves = Moves.swapping(members, removed, added)
    if len(members) and len(outside) and not space.priced:
        return moves
    sizes = len(members) + _growth(moves)
    affordable = moves.sums(space.costs) <= space.allowance
    return moves.take((removed != added) & (sizes >= space.low) & affordable)
