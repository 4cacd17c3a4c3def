"""A search whose answer is a point on a path.

Each fold orders the units on its training rows, in one or more ways, and scores the leading ones on its other rows.
The curves choose a size and a way. The order is then made from all the rows, and J only describes its leading units.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from featsieve.costs import paths
from featsieve.data.rows.samples import Split
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.findings import Finding
from featsieve.searches.base import SHARD_SECONDS, FoldVerdict, Search, Shards, Stage, Verdict
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.searches.path.choosing import Decision
from featsieve.searches.path.plan import PathPlan
from featsieve.searches.path.tracing import Trace, kept_length, point_on, trace
from featsieve.searches.ranking.base import scoring_effort
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Array, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_LISTING_SECONDS = 0.04
"""What J of the other sizes may take, where J has no part in the choice."""
_EVERY_SIZE = 16
"""Where J chooses, it is given this many sizes in a row from the least, and then the path's."""


@dataclass(frozen=True)
class PathState:
    waiting: tuple[int, ...]
    """The folds that are still to be traced."""
    traces: tuple[Trace, ...] = ()
    order: Array | None = None
    """From all the rows, once the folds are done."""
    scored: int = 0
    """How many of its subsets have their J."""
    ended: bool = False
    is_shard: bool = False


class PathSearch(Search):
    """A subclass says how the units are put in order."""

    state_type = PathState
    chooses = True

    @abstractmethod
    def make_plan(self, problem: SearchProblem) -> PathPlan: ...

    def plan(self, problem: SearchProblem) -> PathPlan:
        key = "path", self.name
        if key not in problem.known:
            problem.known[key] = self.make_plan(problem)
        plan: PathPlan = problem.known[key]
        return plan

    def stages(self, problem: SearchProblem) -> list[Stage]:
        has_nothing_to_order = problem.space.has_one_subset and not problem.shared_folds
        return [Stage.of(Exhaustive() if has_nothing_to_order else self, problem)]

    def estimate(self, problem: SearchProblem) -> Effort:
        plan = self.plan(problem)
        ordering = Effort(0, plan.fold_count * plan.tracing_seconds + plan.ranking_seconds, 0)
        return Effort.of([ordering, scoring_effort(problem, _scored_sizes(plan, problem.typical_size))])

    def working_bytes(self, problem: SearchProblem) -> float:
        plan = self.plan(problem)
        return plan.trial_bytes(plan.held) + max(ranker.working_bytes(problem) for ranker in plan.rankers)

    def state_bytes(self, problem: SearchProblem) -> float:
        plan = self.plan(problem)
        return paths.SAVED_UNIT_BYTES * kept_length(plan) * (plan.fold_count * len(plan.rankers) + 1)

    def _splits(self, evaluator: "Evaluator") -> list[Split]:
        if "splits" not in evaluator.prepared:
            plan = self.plan(evaluator.problem)
            samples = evaluator.journal.design.samples
            splits = plan.criterion.cv.inner_splits(samples, plan.fold_count) if plan.fold_count else []
            # Nothing can be learned from one class, or from rows that have no weight.
            evaluator.prepared["splits"] = [
                (train, test)
                for train, test in splits
                if np.unique(samples.labels[train[samples.row_weights[train] > 0]]).size > 1
            ]
        usable: list[Split] = evaluator.prepared["splits"]
        return usable

    def start(self, evaluator: "Evaluator") -> PathState:
        return PathState(waiting=tuple(range(len(self._splits(evaluator)))))

    def step(self, state: PathState, evaluator: "Evaluator") -> PathState:
        plan = self.plan(evaluator.problem)
        if state.waiting:
            fold, *others = state.waiting
            traced = evaluator.work(fold, self._traced(fold, evaluator))
            ended = state.is_shard and not others
            return replace(state, waiting=tuple(others), traces=(*state.traces, traced), ended=ended)
        decision = Decision.of(plan, state.traces)
        sizes = _scored_sizes(plan, decision.size)
        if state.order is None:
            order = evaluator.work("order", self._ordered(decision, state, evaluator))
            return replace(state, order=order, ended=not sizes)
        evaluator.score(Moves.listing([point_on(state.order, sizes[state.scored], evaluator.space)]))
        return replace(state, scored=state.scored + 1, ended=state.scored + 1 == len(sizes))

    def _traced(self, fold: int, evaluator: "Evaluator") -> Steps[Trace]:
        from featsieve.searches.path.fits import Fits

        plan = self.plan(evaluator.problem)
        return trace(plan, Fits(plan, evaluator, self._splits(evaluator)[fold]), fold)

    def _ordered(self, decision: Decision, state: PathState, evaluator: "Evaluator") -> Steps[Ints]:
        from featsieve.searches.path.fits import Fits

        fits = Fits(decision.plan, evaluator)
        ranker = decision.plan.rankers[decision.ranker]
        order = yield from ranker.order(fits, evaluator.random(0), decision.hint(state.traces))
        return fits.completed(order)[: max(kept_length(decision.plan), decision.size)]

    def finished(self, state: PathState) -> bool:
        return state.ended

    def split(self, state: PathState, evaluator: "Evaluator") -> Shards | None:
        problem = evaluator.problem
        # A time budget is better spent on some whole folds than on a part of each.
        if problem.in_fold or problem.budget.seconds or len(state.waiting) < 2:
            return None
        if self.plan(problem).tracing_seconds < SHARD_SECONDS:
            return None
        return Shards([PathState((fold,), is_shard=True) for fold in state.waiting], least=0)

    def join(self, state: PathState, shards: list[PathState], evaluator: "Evaluator") -> PathState:
        traces = (*state.traces, *(each for shard in shards for each in shard.traces))
        return replace(state, waiting=tuple(fold for shard in shards for fold in shard.waiting), traces=traces)

    def open_share(self, state: PathState, evaluator: "Evaluator") -> float:
        # The order on all the rows counts as one more fold.
        lacks_order = state.order is None and not state.is_shard
        return (len(state.waiting) + int(lacks_order)) / (len(self._splits(evaluator)) + 1.1)

    def verdict(self, state: PathState, evaluator: "Evaluator") -> Verdict | None:
        """A search that was stopped before it had the order of all the rows goes by the folds' orders."""
        plan = self.plan(evaluator.problem)
        decision = Decision.of(plan, state.traces)
        hint = decision.hint(state.traces)
        order = hint.order if state.order is None and hint else state.order
        if order is None:
            return None
        verdict = decision.verdict(order, evaluator.space)
        folds = self._fold_verdicts(state, evaluator) if evaluator.problem.shared_folds else ()
        return replace(verdict, folds=folds, findings=tuple(self.findings(plan)))

    def _fold_verdicts(self, state: PathState, evaluator: "Evaluator") -> tuple[FoldVerdict, ...]:
        """Each fold's choice is made from the other folds' curves, so that no score on its own rows has a part."""
        verdicts = []
        for own in state.traces if len(state.traces) > 1 else ():
            others = [each for each in state.traces if each is not own]
            decision = Decision.of(self.plan(evaluator.problem), others)
            verdict = decision.verdict(own.orders[decision.ranker].astype(np.int64), evaluator.space)
            scores = decision.scores_in(own, evaluator.space)
            verdicts.append(FoldVerdict(self._splits(evaluator)[own.fold], verdict, scores))
        return tuple(verdicts)

    def findings(self, plan: PathPlan) -> list[Finding]:
        if plan.held == plan.problem.space.count:
            return []
        message = (
            f"No model could hold all {plan.problem.space.count:,} features at once, so the {plan.held:,} of highest "
            "F statistic stand for them, in the search and in `validation.all_features`."
        )
        return [Finding(code="sampled", message=message)]


def _scored_sizes(plan: PathPlan, chosen: int) -> list[int]:
    """The chosen size, and then others for `by_size`: every allowed one where J is to choose, or else the nearest."""
    problem = plan.problem
    space = problem.space
    if not problem.wants_scores:
        return []
    if problem.choose != "search":
        first = range(space.low, min(space.low + _EVERY_SIZE, space.high))
        return list(dict.fromkeys([chosen, *first, *(size for size in plan.sizes if space.low <= size <= space.high)]))
    others = [size for size in plan.sizes if size != chosen and size <= space.high]
    sizes = [chosen]
    seconds = 0.0
    for size in sorted(others, key=lambda size: abs(np.log((size + 1) / (chosen + 1)))):
        seconds += problem.cost(size).fresh
        if seconds > _LISTING_SECONDS:
            break
        sizes.append(size)
    return sizes
