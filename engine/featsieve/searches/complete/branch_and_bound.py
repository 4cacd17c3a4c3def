"""Branch and bound (Narendra and Fukunaga 1977), for every size at once, depth first over a stack of open nodes.

Its progress is forecast by random descents into the nodes that are left (Knuth 1975).
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from featsieve.costs import searches as costs
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.searches.base import SHARD_SECONDS, STEP_SECONDS, Search, Shards, Stage
from featsieve.searches.sequential.floating import Sbfs, Sffs
from featsieve.subsets.moves import Moves
from featsieve.subsets.nodes import FREE, KEPT, LEAST_SHARE, OUT, OpenNodes
from featsieve.subsets.space import HUGE

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

WIDEST_BOUNDING = 400
"""With more units than this, a search down from the full set hardly gets anywhere."""
_MOST_SHARDS = 32
_LEAST_SHARDS = 4
"""With fewer open nodes, one of them is nearly all of the work."""
_LEAST_NODES_A_SHARD = 4
_LONGEST_SHARD_SECONDS = 5.0
"""How stale a shard's bounds may become."""
_PROBED_NODES = 64
_STEPS_A_FORECAST = 4
"""A forecast takes half a step, so this keeps forecasts to an eighth of the time at most."""
_LEAST_LEFT_SHARE = 0.25
"""Of the work so far. Random descents more often say too little than too much."""
_LEAST_OPEN_SHARE = 0.1
"""Of what was shown at a forecast, so that progress does not reach its end when the forecast runs out."""
_LEAST_CHILD_WEIGHT = 0.01
"""Each child is taken to be half the work of the one before, down to this share of the first."""


@dataclass(frozen=True)
class Forecast:
    """How much of the search was thought to be left."""

    made_at: int
    """The evaluator's count at the time."""
    open_share: float
    """The share of the search that was shown as still to do."""
    left: float
    """The evaluations that were expected to remain."""

    def open_at(self, evaluations: int) -> float:
        """The share to show once the count has come so far."""
        used = (evaluations - self.made_at) / self.left
        return self.open_share * max(1 - used, _LEAST_OPEN_SHARE)


@dataclass(frozen=True)
class Frontier:
    """The state of the search."""

    nodes: OpenNodes
    began_at: int
    """The evaluator's count when the search started."""
    forecast: Forecast | None = None
    whole: bool = True
    """False in a shard, which has only some of the nodes."""


class BranchAndBound(Search):
    """Proves the optimum of a monotone criterion by removing features from the full set, and giving up on any set that
    already scores below the best known subset."""

    name: Literal["branch_and_bound"] = "branch_and_bound"
    """Which search."""

    state_type = Frontier
    complete = True

    def resolve(self, problem: SearchProblem) -> Self:
        if not problem.criterion.monotone:
            raise SpecError(
                "search",
                f"branch_and_bound needs a monotone criterion, and with this {problem.criterion.name} a subset can "
                "score above its superset, so nothing could be pruned; use auto or exhaustive, or a criterion such as "
                "scatter or bhattacharyya",
            )
        return self

    def stages(self, problem: SearchProblem) -> list[Stage]:
        """The floating searches come first, since good subsets are what prunes."""
        bounding = [Sffs(), Sbfs()] if problem.space.count <= WIDEST_BOUNDING else [Sffs()]
        return [Stage.of(search, problem) for search in (*bounding, self)]

    def seconds_each(self, problem: SearchProblem) -> float:
        """For one subset, of the size that the search dwells at."""
        space = problem.space
        cost = problem.cost((space.count + space.high) // 2)
        if cost.proof and problem.cost(space.count).proof:
            return costs.compiled_bounding_seconds(cost.proof, space.count, problem.single_columns)
        return costs.batched_bounding_seconds(cost)

    def estimate(self, problem: SearchProblem) -> Effort:
        """A guess: how much is pruned depends on the data."""
        space = problem.space
        nodes = min(costs.bounded_nodes(float(space.subsets_by_size.max())), float(space.subsets_by_size.sum()))
        evaluations = space.count * nodes
        return Effort(evaluations, evaluations * self.seconds_each(problem), space.count)

    def state_bytes(self, problem: SearchProblem) -> float:
        return costs.bounding_state_bytes(problem.space.count)

    def working_bytes(self, problem: SearchProblem) -> float:
        return costs.bounding_working_bytes(problem.space.count)

    def start(self, evaluator: "Evaluator") -> Frontier:
        space = evaluator.space
        began_at = evaluator.evaluations
        evaluator.score(Moves.listing([np.arange(space.count)]))
        # The root holds every subset but the full one.
        roots = 1 if space.low < space.count else 0
        return Frontier(OpenNodes(np.full((roots, space.count), FREE, np.int8), np.ones(roots)), began_at)

    def step(self, state: Frontier, evaluator: "Evaluator") -> Frontier:
        roles = state.nodes.roles[-1]
        share = float(state.nodes.shares[-1])
        each = self.seconds_each(evaluator.problem)
        left = evaluator.explore(roles, share, int(STEP_SECONDS / each) + 1)
        if left is None:
            left = _expand(roles, share, evaluator)
        state = replace(state, nodes=OpenNodes.stacked([state.nodes.take(slice(-1)), left]))
        if state.whole and _forecast_is_due(state, evaluator.evaluations, each):
            return self.forecast(state, evaluator)
        return state

    def forecast(self, state: Frontier, evaluator: "Evaluator") -> Frontier:
        """Estimate what is left by random descents into a sample of the nodes."""
        compiled = evaluator.journal.complete_search
        if compiled is None or self.finished(state):
            return state
        now = evaluator.evaluations
        random = evaluator.random(now)
        stride = math.ceil(len(state.nodes.shares) / _PROBED_NODES)
        largest_first = np.argsort(-state.nodes.shares, kind="stable")
        sampled = state.nodes.roles[largest_first[stride // 2 :: stride]]
        affordable = STEP_SECONDS / 2 / self.seconds_each(evaluator.problem)
        # A descent passes about the root of the units in nodes, and scores all the children of each.
        descents = int(affordable / len(sampled) / evaluator.space.count**1.5) + 1
        try:
            left = stride * sum(compiled.probe(roles, evaluator.goal, descents, random) for roles in sampled)
        except np.linalg.LinAlgError:
            return state
        done = now - state.began_at
        left = min(max(left, _LEAST_LEFT_SHARE * done), HUGE)
        shown = state.forecast.open_at(now) if state.forecast else left / (left + done)
        return replace(state, forecast=Forecast(now, shown, left))

    def finished(self, state: Frontier) -> bool:
        return not len(state.nodes.shares)

    def open_share(self, state: Frontier, evaluator: "Evaluator") -> float:
        if evaluator.journal.complete_search is None:
            return float(state.nodes.shares.sum())
        return state.forecast.open_at(evaluator.evaluations) if state.forecast else 1.0

    def split(self, state: Frontier, evaluator: "Evaluator") -> Shards | None:
        each = self.seconds_each(evaluator.problem)
        spent = (evaluator.evaluations - state.began_at) * each
        parts = min(len(state.nodes.shares), _MOST_SHARDS)
        if parts < _LEAST_SHARDS or spent < 2 * SHARD_SECONDS:
            return None
        # Shards learn each other's bounds only between rounds, so rounds start short and grow with the search.
        seconds = min(max(spent / parts / 2, SHARD_SECONDS / 2), _LONGEST_SHARD_SECONDS)
        order = np.argsort(-state.nodes.shares, kind="stable")
        states = [replace(state, nodes=state.nodes.take(order[part::parts]), whole=False) for part in range(parts)]
        least = _LEAST_NODES_A_SHARD * evaluator.space.count
        return Shards(states, least, int(seconds / each) + least)

    def join(self, state: Frontier, shards: list[Frontier], evaluator: "Evaluator") -> Frontier:
        nodes = OpenNodes.stacked([shard.nodes for shard in shards])
        return self.forecast(replace(state, nodes=nodes), evaluator)


def _forecast_is_due(state: Frontier, evaluations: int, seconds_each: float) -> bool:
    """After a few steps, and then whenever the search has grown by half."""
    made_at = state.forecast.made_at if state.forecast else state.began_at
    since = evaluations - made_at
    return since * seconds_each > _STEPS_A_FORECAST * STEP_SECONDS and since > (made_at - state.began_at) / 2


def _expand(roles: np.ndarray, share: float, evaluator: "Evaluator") -> OpenNodes:
    """One node of `bound_kernel`'s search, for a criterion that has only batches of removals."""
    space = evaluator.space
    kept = roles == KEPT
    free = np.flatnonzero(roles == FREE)
    members = np.flatnonzero(roles != OUT)
    bounds = evaluator.score(Moves.removing(members, free))
    order = np.argsort(bounds, kind="stable")
    free = free[order]
    bounds = bounds[order]

    # Below child i lie the sizes from its kept units' up to two less than this node's. The last child has none.
    by_size = evaluator.thresholds[kept.sum() : len(members) - 1]
    thresholds = np.append(np.minimum.accumulate(by_size[::-1])[::-1], np.inf)
    could_pass = (bounds > thresholds) | (bounds == FAILED)
    kept_costs = space.costs[:-1][kept].sum() + space.costs[free].cumsum() - space.costs[free]
    promising = could_pass & (thresholds < np.inf) & (kept_costs <= space.allowance)

    weights = np.where(promising, np.maximum(0.5 ** np.arange(len(free)), _LEAST_CHILD_WEIGHT), 0.0)
    shares = np.maximum(weights * share / max(weights.sum(), _LEAST_CHILD_WEIGHT), LEAST_SHARE)
    return OpenNodes.children(roles, free, np.where(promising, shares, 0.0))
