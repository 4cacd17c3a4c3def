"""The searches that only `auto` runs. Each builds on what the archive already holds."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.random import Generator

from featsieve.costs.searches import FLOATING_STEPS_BACK, FLOATING_STEPS_ONWARD
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import MOST_SHARDS, Search, Shards
from featsieve.searches.complete.branch_and_bound import BranchAndBound, Frontier
from featsieve.searches.complete.exhaustive import Exhaustive, Runs
from featsieve.searches.given import Scored
from featsieve.searches.sequential.floating import FloatingPosition, Sbfs, Sffs
from featsieve.searches.stochastic.annealing import Schedule, SimulatedAnnealing
from featsieve.subsets.moves import Moves, Subset
from featsieve.subsets.space import Space
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_SCREENED_SIZES = (2, 4, 8, 16)
_PATIENCE = 8
_PATIENCE_AT_CEILING = 2
"""Floating stops so many sizes past its best."""
_AGREEING_CHAINS = 6


def _at_ceiling(evaluator: "Evaluator") -> bool:
    ceiling = evaluator.problem.criterion.ceiling
    top = evaluator.archive.top
    return ceiling is not None and len(top) == evaluator.top and top[-1].rounded >= ceiling


class Screening(Search):
    """Scores the features of highest ANOVA F together, so that the least effort still gives a sensible subset."""

    name: str = "anova"

    state_type: ClassVar[type] = Scored

    def _sizes(self, space: Space) -> list[int]:
        return sorted({min(max(size, space.low), space.high) for size in _SCREENED_SIZES})

    def estimate(self, problem: SearchProblem) -> Effort:
        return Effort.of([problem.batches(size, 1, 1, fresh=True) for size in self._sizes(problem.space)])

    def start(self, evaluator: "Evaluator") -> Scored:
        return Scored(False)

    def step(self, state: Scored, evaluator: "Evaluator") -> Scored:
        space = evaluator.space
        evaluator.score(Moves.listing([space.fill(space.most_relevant(space.count), n) for n in self._sizes(space)]))
        return Scored(True)

    def finished(self, state: Scored) -> bool:
        return state.ended


class NarrowSffs(Sffs):
    """Floats among the most relevant units only, and stops once larger subsets have stopped paying."""

    width: int
    reach: int
    """The size at which it is expected to stop."""

    def estimate(self, problem: SearchProblem) -> Effort:
        return self.walks(
            problem,
            FLOATING_STEPS_ONWARD,
            FLOATING_STEPS_BACK,
            self.reach - problem.space.high + self.overshoot,
            self.width,
        )

    def additions(self, subset: Subset, space: Space) -> Ints:
        addable = space.addable(subset)
        if self.width >= space.count:
            return addable
        return addable[np.argsort(-space.relevance[addable], kind="stable")[: max(self.width - len(subset), 1)]]

    def gives_up(self, state: FloatingPosition, evaluator: "Evaluator") -> bool:
        space = evaluator.space
        best = space.low + int(state.records[space.low : space.high + 1].argmax())
        topped_out = state.records[best] == evaluator.problem.criterion.ceiling
        patience = _PATIENCE_AT_CEILING if topped_out else _PATIENCE
        return super().gives_up(state, evaluator) or len(state.subset) >= best + patience


class SbfsUntilCeiling(Sbfs):
    """Stands down once some subset has the best possible J."""

    def gives_up(self, state: FloatingPosition, evaluator: "Evaluator") -> bool:
        return super().gives_up(state, evaluator) or _at_ceiling(evaluator)


class ExhaustiveUntilCeiling(Exhaustive):
    """Stands down once some subset has the best possible J."""

    def split(self, state: Runs, evaluator: "Evaluator") -> Shards | None:
        return None if _at_ceiling(evaluator) else super().split(state, evaluator)

    def step(self, state: Runs, evaluator: "Evaluator") -> Runs:
        if _at_ceiling(evaluator):
            evaluator.give_up()
        return super().step(state, evaluator)


class ForecastingBranchAndBound(BranchAndBound):
    """Stands down once its own forecast is beyond its quota."""

    trial: int = 0
    """The evaluations that it makes in any case. Forecasts are far out until the bounds have tightened."""
    optimism: float = 1
    """How many times too high a forecast is hoped to be."""

    def _cannot_end(self, state: Frontier, evaluator: "Evaluator") -> bool:
        if not state.whole or evaluator.evaluations - state.began_at < self.trial:
            return False
        if state.forecast is None:
            return evaluator.journal.complete_search is None and self.optimism == 1
        return state.forecast.left > self.optimism * (evaluator.limit - evaluator.evaluations)

    def split(self, state: Frontier, evaluator: "Evaluator") -> Shards | None:
        return None if self._cannot_end(state, evaluator) else super().split(state, evaluator)

    def step(self, state: Frontier, evaluator: "Evaluator") -> Frontier:
        if self._cannot_end(state, evaluator):
            evaluator.give_up()
        return super().step(state, evaluator)


class Refinement(SimulatedAnnealing):
    """Anneals from the best subset so far, among the most promising units, until its chains agree."""

    width: int
    probes: bool
    """Whether every unit is tried beside the best subset, to find those that help only in company."""

    def start(self, evaluator: "Evaluator") -> Schedule:
        state = super().start(evaluator)
        space = evaluator.space
        if not evaluator.archive.top or _at_ceiling(evaluator):
            return self._unless_settled(state, evaluator)
        best = evaluator.archive.top[0]
        high = min(space.high, 2 * best.size + 4)
        if self.width < space.count:
            pool = [*best.units, *space.most_relevant(self.width // (2 if self.probes else 1))]
            pool += [unit for entry in evaluator.archive.by_size if entry.size <= high for unit in entry.units]
            if self.probes:
                outside = space.outside(best.units)
                gains = evaluator.score(Moves.adding(best.units, outside))
                pool += outside[np.argsort(-gains, kind="stable")[: self.width // 2]].tolist()
            state = replace(state, pool=np.unique(pool))
        return self._unless_settled(replace(state, high=high), evaluator)

    def first_subset(self, evaluator: "Evaluator", random: Generator) -> Subset:
        return evaluator.archive.top[0].units if evaluator.archive.top else super().first_subset(evaluator, random)

    def step(self, state: Schedule, evaluator: "Evaluator") -> Schedule:
        return self._unless_settled(super().step(state, evaluator), evaluator)

    def side_by_side(self, state: Schedule) -> tuple[int, ...]:
        return state.waiting[: max(_AGREEING_CHAINS, len(state.peaks))][:MOST_SHARDS]

    def join(self, state: Schedule, shards: list[Schedule], evaluator: "Evaluator") -> Schedule:
        return self._unless_settled(super().join(state, shards, evaluator), evaluator)

    def _unless_settled(self, state: Schedule, evaluator: "Evaluator") -> Schedule:
        if not evaluator.archive.top:
            return state
        best = evaluator.archive.top[0]
        agreed = sum(peak >= best.rounded - 1e-9 * abs(best.rounded) for peak in state.peaks) >= _AGREEING_CHAINS
        return replace(state, waiting=()) if agreed or _at_ceiling(evaluator) else state
