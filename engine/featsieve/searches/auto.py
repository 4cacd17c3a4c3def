"""Deals an effort out among the searches that look for the highest J."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.evaluation.problem import ROOMY_BYTES, Effort, SearchProblem
from featsieve.searches.auto_stages import (
    ExhaustiveUntilCeiling,
    ForecastingBranchAndBound,
    NarrowSffs,
    Refinement,
    SbfsUntilCeiling,
    Screening,
)
from featsieve.searches.base import SearchStrategy, Stage
from featsieve.searches.complete.branch_and_bound import WIDEST_BOUNDING
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.searches.stochastic.annealing import one_proposal

DEFAULT_SECONDS = 14.0
"""Of one core, by the cost model."""
_LEAST_EVALUATIONS = 12
_TRIVIAL_SECONDS = 0.02
_BRIEF_SECONDS = 1.0
"""An exhaustive search of up to this long just runs. Where branch and bound could serve, it must be trivial."""

# The shares of the effort, and the sizes of the stages, were tuned on the tables of `benchmarks.quality`.
_FORWARD_SHARE = 0.5
_FORWARD_LIMIT_SHARE = 0.7
_BACKWARD_SHARE = 0.05
_OVERRUN = 3
"""A floating search may take so many times its estimate, since how far it floats depends on the data."""
_SPARE_UNITS = 4
_TRIAL_PROOF_SHARE = 0.05
_TRIAL_PROOF_EXTENSION = 10
_LATE_PROOF_SHARE = 0.6
_ANNEALING_SHARE_BEFORE_PROOF = 0.3
_MOST_PRUNING = 1e4
"""Branch and bound is not tried where it would have to beat its estimate by more than this."""
_FORECAST_OPTIMISM = 4
_WIDEST_ANNEALING = 200
_CHAIN_SWEEPS = 150
_SECOND_CHAIN_SWEEPS = 20
_HEATED_SWEEPS = 30
_MOST_SWEEPS = 4000
_MOST_CHAINS = 1000
_LUKEWARM = 2.5
"""Times the last temperature."""


@dataclass
class _EffortLeft:
    """The effort that is still to be dealt out."""

    evaluations: float
    seconds: float

    def affords(self, effort: Effort, share: float = 1.0) -> bool:
        return effort.evaluations <= share * self.evaluations and effort.seconds <= share * self.seconds

    def count(self, seconds_each: float, share: float = 1.0) -> float:
        return share * min(self.evaluations, self.seconds / seconds_each)

    def spend(self, stage: Stage) -> Stage:
        self.evaluations -= stage.quota or stage.effort.evaluations
        self.seconds -= stage.effort.seconds
        return stage


class Auto(SearchStrategy):
    """The best answer for its effort. It proves the optimum where it can, by exhaustive search or branch and bound.
    Otherwise it runs the floating searches, and anneals from their best. A `budget` sets the effort. Given a
    `tolerance`, or a model too slow for that, it gives way to `recursive_elimination`."""

    name: Literal["auto"] = "auto"
    """Which search."""

    validated_by_default = True

    def gives_way(self, problem: SearchProblem) -> bool:
        """Whether elimination would serve this model better. A caller who sets the effort gets what it buys."""
        if not isinstance(problem.criterion, CrossValidated) or problem.space.has_one_subset:
            return False
        if problem.tolerance is not None:
            return True
        return not (problem.budget.evaluations or problem.budget.seconds or _can_look_around(problem))

    def stages(self, problem: SearchProblem) -> list[Stage]:
        left = _effort_allowed(problem)
        exhaustive = Stage.of(Exhaustive(), problem)
        is_roomy = problem.cost(problem.space.count).memory <= ROOMY_BYTES
        is_boundable = problem.criterion.monotone and problem.space.count <= WIDEST_BOUNDING and is_roomy
        if _is_enumerable(problem, left):
            return _proof(problem, left, exhaustive, is_boundable)

        stages = [left.spend(Stage.of(Screening(), problem))]
        floating = _forward(problem, left)
        if is_roomy:
            floating += _backward(problem, left, _BACKWARD_SHARE)
        stages += floating
        if is_boundable:
            # A proof that promises to end comes first. A hard one gains from waiting for annealing's bound.
            stages += _bounding(problem, left, _TRIAL_PROOF_SHARE, extension=_TRIAL_PROOF_EXTENSION)
        if is_boundable and _bounding(problem, replace(left), _LATE_PROOF_SHARE):
            stages += _annealing(problem, left, _ANNEALING_SHARE_BEFORE_PROOF)
            stages += _bounding(problem, left, 1.0)
        else:
            stages += _annealing(problem, left, 1.0)
        if not floating:
            stages[-1] = replace(stages[-1], is_cut_short=True)
        return stages


def _effort_allowed(problem: SearchProblem) -> _EffortLeft:
    budget = problem.budget
    if budget.evaluations or budget.seconds:
        return _EffortLeft(budget.evaluations or math.inf, budget.seconds or math.inf)
    least = _LEAST_EVALUATIONS * problem.cost(problem.typical_size).fresh
    return _EffortLeft(math.inf, max(DEFAULT_SECONDS * problem.effort_share, least))


def _is_enumerable(problem: SearchProblem, left: _EffortLeft) -> bool:
    # Against the clock the model may be out, and an exhaustive search that is cut short is worth little.
    share = 0.5 if problem.budget.seconds else 1.0
    return problem.space.has_one_subset or left.affords(Stage.of(Exhaustive(), problem).effort, share)


def _can_look_around(problem: SearchProblem) -> bool:
    """Whether it affords a floating search with a real choice at each step."""
    left = _effort_allowed(problem)
    if _is_enumerable(problem, left):
        return True
    forward = _widest_forward(problem, left)
    return forward is not None and forward.width >= min(problem.space.count, 2 * (forward.reach + _SPARE_UNITS))


def _proof(problem: SearchProblem, left: _EffortLeft, exhaustive: Stage, is_boundable: bool) -> list[Stage]:
    """Floating gives a good best so far. Branch and bound may be far quicker than the sure way, or far slower."""
    if exhaustive.effort.seconds <= (_TRIVIAL_SECONDS if is_boundable else _BRIEF_SECONDS):
        return [exhaustive]
    spare = _EffortLeft(left.evaluations - exhaustive.effort.evaluations, exhaustive.effort.seconds / 4)
    stages = _forward(problem, spare)
    if is_boundable:
        stages += _backward(problem, spare, 0.5)
        stages += _bounding(problem, spare, 1.0)
    return [*stages, Stage.of(ExhaustiveUntilCeiling(), problem)]


def _widest_forward(problem: SearchProblem, left: _EffortLeft) -> NarrowSffs | None:
    space = problem.space
    reach = space.high if problem.criterion.monotone else problem.typical_size
    forward = NarrowSffs(width=space.count, reach=reach)
    while not left.affords(forward.estimate(problem), _FORWARD_SHARE):
        if forward.width <= reach + _SPARE_UNITS:
            return None
        forward = NarrowSffs(width=max(forward.width * 2 // 3, reach + _SPARE_UNITS), reach=reach)
    return forward


def _forward(problem: SearchProblem, left: _EffortLeft) -> list[Stage]:
    forward = _widest_forward(problem, left)
    if forward is None:
        return []
    effort = forward.estimate(problem)
    quota = min(_OVERRUN * effort.evaluations, left.count(effort.seconds / effort.evaluations, _FORWARD_LIMIT_SHARE))
    return [left.spend(Stage.of(forward, problem, quota))]


def _backward(problem: SearchProblem, left: _EffortLeft, share: float) -> list[Stage]:
    effort = SbfsUntilCeiling().estimate(problem)
    if not left.affords(effort, share):
        return []
    return [left.spend(Stage.of(SbfsUntilCeiling(), problem, _OVERRUN * effort.evaluations))]


def _bounding(problem: SearchProblem, left: _EffortLeft, share: float, extension: int = 1) -> list[Stage]:
    """With an `extension`, it may take so many times its share, as long as it forecasts an end within that."""
    count = problem.space.count
    search = ForecastingBranchAndBound()
    each = search.seconds_each(problem)
    quota = int(left.count(each, share))
    if quota < max(count**2 / 2, search.estimate(problem).evaluations / _MOST_PRUNING):
        return []
    if extension > 1:
        search = ForecastingBranchAndBound(trial=quota)
    else:
        search = ForecastingBranchAndBound(trial=quota // 10, optimism=_FORECAST_OPTIMISM)
    stage = left.spend(Stage(search, Effort(quota, quota * each, count), quota))
    return [replace(stage, quota=quota * extension)]


def _annealing(problem: SearchProblem, left: _EffortLeft, share: float) -> list[Stage]:
    space = problem.space
    size = max(problem.typical_size, 1)
    evaluations = left.count(one_proposal(problem).seconds, share)
    # No wider than can be swept a few times.
    width = min(space.count, max(min(_WIDEST_ANNEALING, int(evaluations / size / 4)), 2 * size + _SPARE_UNITS))
    probes = width < space.count <= evaluations / 4
    if probes:
        evaluations -= space.count
    sweep = problem.neighbours * width / space.count
    if not (problem.budget.evaluations or problem.budget.seconds):
        evaluations = min(evaluations, _MOST_SWEEPS * problem.effort_share * sweep)
    if evaluations < 2:
        return []
    fewest_chains = 2 if evaluations > _SECOND_CHAIN_SWEEPS * sweep else 1
    restarts = min(max(int(evaluations / sweep / _CHAIN_SWEEPS), fewest_chains), _MOST_CHAINS)
    search = Refinement(evaluations=int(min(evaluations, 1e15)), restarts=restarts, width=width, probes=probes)
    if evaluations / restarts < _HEATED_SWEEPS * sweep:
        # Too short a chain to find its way back, once the heat has undone the floating searches' work.
        search = search.model_copy(update={"start_temperature": _LUKEWARM * search.end_temperature})
    return [left.spend(Stage.of(search, problem))]
