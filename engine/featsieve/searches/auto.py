import math
from dataclasses import dataclass, replace
from typing import Literal

from featsieve.evaluation.problem import ROOMY_BYTES, Effort, SearchProblem
from featsieve.searches.auto_stages import (
    HopefulBranchAndBound,
    HopefulExhaustive,
    HopefulSbfs,
    NarrowSffs,
    Refinement,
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
_WIDEST_ANNEALING = 200
_CHAIN_SWEEPS = 150
_MOST_SWEEPS = 4000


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
    Otherwise it runs the floating searches, and anneals from their best. A `budget` sets the effort."""

    name: Literal["auto"] = "auto"
    """Which search."""

    validated_by_default = True

    def stages(self, problem: SearchProblem) -> list[Stage]:
        left, space = _effort_allowed(problem), problem.space
        exhaustive = Stage.of(Exhaustive(), problem)
        # Against the clock the model may be out, and an exhaustive search that is cut short is worth little.
        enumerable = left.affords(exhaustive.effort, 0.5 if problem.budget.seconds else 1.0) or space.has_one_subset
        roomy = problem.cost(space.count).memory <= ROOMY_BYTES
        boundable = problem.criterion.monotone and space.count <= WIDEST_BOUNDING and roomy
        if enumerable and exhaustive.effort.seconds <= (_TRIVIAL_SECONDS if boundable else _BRIEF_SECONDS):
            return [exhaustive]
        if enumerable:
            # Floating gives a good best so far. Branch and bound may be far quicker than the sure way, or far slower.
            spare = _EffortLeft(left.evaluations - exhaustive.effort.evaluations, exhaustive.effort.seconds / 4)
            return [
                *_floating(problem, spare, 0.5 * boundable),
                *_bounding(problem, spare, 1.0 * boundable),
                Stage.of(HopefulExhaustive(), problem),
            ]
        stages = [left.spend(Stage.of(Screening(), problem)), *_floating(problem, left, 0.05 * roomy)]
        if not boundable:
            return stages + _annealing(problem, left, 1.0)
        # A proof that promises to end comes first. A hard one gains from waiting for annealing's bound.
        stages += _bounding(problem, left, 0.05, extension=10)
        hopeful = bool(_bounding(problem, replace(left), 0.6))
        return stages + _annealing(problem, left, 0.3 if hopeful else 1.0) + _bounding(problem, left, 1.0 * hopeful)


def _effort_allowed(problem: SearchProblem) -> _EffortLeft:
    budget = problem.budget
    if budget.evaluations or budget.seconds:
        return _EffortLeft(budget.evaluations or math.inf, budget.seconds or math.inf)
    least = _LEAST_EVALUATIONS * problem.cost(problem.typical_size).fresh
    return _EffortLeft(math.inf, max(DEFAULT_SECONDS * problem.effort_share, least))


def _floating(problem: SearchProblem, left: _EffortLeft, backward_share: float) -> list[Stage]:
    space, stages = problem.space, []
    reach = space.high if problem.criterion.monotone else problem.typical_size
    forward = NarrowSffs(width=space.count, reach=reach)
    while not left.affords(forward.estimate(problem), 0.5) and forward.width > reach + 4:
        forward = NarrowSffs(width=max(forward.width * 2 // 3, reach + 4), reach=reach)
    effort = forward.estimate(problem)
    if left.affords(effort, 0.5):
        quota = min(3 * effort.evaluations, left.count(effort.seconds / effort.evaluations, 0.7))
        stages.append(left.spend(Stage.of(forward, problem, quota)))
    if left.affords(effort := HopefulSbfs().estimate(problem), backward_share):
        stages.append(left.spend(Stage.of(HopefulSbfs(), problem, 3 * effort.evaluations)))
    return stages


def _bounding(problem: SearchProblem, left: _EffortLeft, share: float, extension: int = 1) -> list[Stage]:
    """With an `extension`, it may take so many times its share, as long as it forecasts an end within that."""
    search, space = HopefulBranchAndBound(), problem.space
    each = search.seconds_each(problem)
    quota = int(left.count(each, share))
    if quota < max(space.count**2 / 2, search.estimate(problem).evaluations / 1e4):
        return []
    search = (
        HopefulBranchAndBound(trial=quota) if extension > 1 else HopefulBranchAndBound(trial=quota // 10, optimism=4)
    )
    stage = left.spend(Stage(search, Effort(quota, quota * each, space.count), quota))
    return [replace(stage, quota=quota * extension)]


def _annealing(problem: SearchProblem, left: _EffortLeft, share: float) -> list[Stage]:
    space, size = problem.space, max(problem.typical_size, 1)
    evaluations = left.count(one_proposal(problem).seconds, share)
    # No wider than can be swept a few times.
    width = min(space.count, max(min(_WIDEST_ANNEALING, int(evaluations / size / 4)), 2 * size + 4))
    probes = width < space.count <= evaluations / 4
    evaluations -= space.count * probes
    sweep = problem.neighbours * width / space.count
    if not (problem.budget.evaluations or problem.budget.seconds):
        evaluations = min(evaluations, _MOST_SWEEPS * problem.effort_share * sweep)
    if evaluations < 2:
        return []
    restarts = min(max(int(evaluations / sweep / _CHAIN_SWEEPS), 1 + (evaluations > 20 * sweep)), 1000)
    search = Refinement(evaluations=int(min(evaluations, 1e15)), restarts=restarts, width=width, probes=probes)
    if evaluations / restarts < 30 * sweep:
        # Too short a chain to find its way back, once the heat has undone the floating searches' work.
        search = search.model_copy(update={"start_temperature": 2.5 * search.end_temperature})
    return [left.spend(Stage.of(search, problem))]
