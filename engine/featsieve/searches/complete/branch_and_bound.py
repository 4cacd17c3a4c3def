from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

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
_SHARDS = 32
_PROBED_NODES = 64
_LONGEST_SHARD_SECONDS = 5.0


@dataclass(frozen=True)
class Forecast:
    made_at: int
    open_share: float
    """The share of the search that was shown as still to do."""
    left: float
    """The evaluations that were expected to remain."""

    def open_at(self, evaluations: int) -> float:
        return self.open_share * max(1 - (evaluations - self.made_at) / self.left, 0.1)


@dataclass(frozen=True)
class Frontier:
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
        bounding = [Sffs(), Sbfs()] if problem.space.count <= WIDEST_BOUNDING else [Sffs()]
        return [Stage.of(search, problem) for search in (*bounding, self)]

    def seconds_each(self, problem: SearchProblem) -> float:
        space = problem.space
        cost = problem.cost((space.count + space.high) // 2)
        if cost.proof and problem.cost(space.count).proof:
            return (18e-9 + cost.proof * space.count / 40) * (1 if problem.single_columns else 6)
        return cost.edit + (cost.batch + 100e-6) / 6

    def estimate(self, problem: SearchProblem) -> Effort:
        """A guess: how much is pruned depends on the data."""
        space = problem.space
        evaluations = space.count * min(
            1 + 4 * float(space.subsets_by_size.max()) ** 0.45, float(space.subsets_by_size.sum())
        )
        return Effort(evaluations, evaluations * self.seconds_each(problem), space.count)

    def state_bytes(self, problem: SearchProblem) -> float:
        return problem.space.count**2 / 8

    def working_bytes(self, problem: SearchProblem) -> float:
        return 24 * problem.space.count**2

    def start(self, evaluator: "Evaluator") -> Frontier:
        space, began_at = evaluator.space, evaluator.evaluations
        evaluator.score(Moves.listing([np.arange(space.count)]))
        root = OpenNodes(np.full((1, space.count), FREE, np.int8), np.ones(1))
        return Frontier(root.take(slice(space.low < space.count)), began_at)

    def step(self, state: Frontier, evaluator: "Evaluator") -> Frontier:
        roles, share = state.nodes.roles[-1], float(state.nodes.shares[-1])
        left = evaluator.explore(roles, share, int(STEP_SECONDS / self.seconds_each(evaluator.problem)) + 1)
        children = _expand(roles, share, evaluator) if left is None else left
        state = replace(state, nodes=OpenNodes.stacked([state.nodes.take(slice(-1)), children]))
        made_at = state.forecast.made_at if state.forecast else state.began_at
        since = evaluator.evaluations - made_at
        due = since * self.seconds_each(evaluator.problem) > 4 * STEP_SECONDS and since > (made_at - state.began_at) / 2
        return self.forecast(state, evaluator) if due and state.whole else state

    def forecast(self, state: Frontier, evaluator: "Evaluator") -> Frontier:
        """Estimate what is left by random descents into a sample of the nodes."""
        compiled, random, now = (
            evaluator.journal.complete_search,
            evaluator.random(evaluator.evaluations),
            evaluator.evaluations,
        )
        if compiled is None or self.finished(state):
            return state
        stride = -(-len(state.nodes.shares) // _PROBED_NODES)
        sampled = state.nodes.roles[np.argsort(-state.nodes.shares, kind="stable")[stride // 2 :: stride]]
        descents = int(
            STEP_SECONDS / 2 / self.seconds_each(evaluator.problem) / len(sampled) / evaluator.space.count**1.5
        )
        try:
            left = stride * sum(compiled.probe(roles, evaluator.goal, descents + 1, random) for roles in sampled)
        except np.linalg.LinAlgError:
            return state
        # Such estimates are more often too low than too high.
        left = min(max(left, (now - state.began_at) / 4), HUGE)
        shown = state.forecast.open_at(now) if state.forecast else left / (left + now - state.began_at)
        return replace(state, forecast=Forecast(now, shown, left))

    def finished(self, state: Frontier) -> bool:
        return not len(state.nodes.shares)

    def open_share(self, state: Frontier, evaluator: "Evaluator") -> float:
        if evaluator.journal.complete_search is None:
            return float(state.nodes.shares.sum())
        return state.forecast.open_at(evaluator.evaluations) if state.forecast else 1.0

    def split(self, state: Frontier, evaluator: "Evaluator") -> Shards | None:
        each = self.seconds_each(evaluator.problem)
        spent, parts = (evaluator.evaluations - state.began_at) * each, min(len(state.nodes.shares), _SHARDS)
        if parts < 4 or spent < 2 * SHARD_SECONDS:
            return None
        # Shards learn each other's bounds only between rounds, so rounds start short and grow with the search.
        seconds = min(max(spent / parts / 2, SHARD_SECONDS / 2), _LONGEST_SHARD_SECONDS)
        order = np.argsort(-state.nodes.shares, kind="stable")
        states = [replace(state, nodes=state.nodes.take(order[part::parts]), whole=False) for part in range(parts)]
        least = 4 * evaluator.space.count
        return Shards(states, least, int(seconds / each) + least)

    def join(self, state: Frontier, shards: list[Frontier], evaluator: "Evaluator") -> Frontier:
        return self.forecast(replace(state, nodes=OpenNodes.stacked([shard.nodes for shard in shards])), evaluator)


def _expand(roles: np.ndarray, share: float, evaluator: "Evaluator") -> OpenNodes:
    """One node of `bound_kernel`'s search, for a criterion that has only batches of removals."""
    space, free, kept = evaluator.space, np.flatnonzero(roles == FREE), roles == KEPT
    members = np.flatnonzero(roles != OUT)
    bounds = evaluator.score(Moves.removing(members, free))
    order = np.argsort(bounds, kind="stable")
    free, bounds = free[order], bounds[order]
    # Below child i lie the sizes from its kept units' up to two less than this node's.
    thresholds = np.append(
        np.minimum.accumulate(evaluator.thresholds[kept.sum() : len(members) - 1][::-1])[::-1], np.inf
    )
    kept_costs = space.costs[:-1][kept].sum() + space.costs[free].cumsum() - space.costs[free]
    promising = ((bounds > thresholds) | (bounds == FAILED)) & (thresholds < np.inf) & (kept_costs <= space.allowance)
    weights = promising * np.maximum(0.5 ** np.arange(len(free)), 0.01)
    return OpenNodes.children(
        roles, free, promising * np.maximum(weights * share / max(weights.sum(), 0.01), LEAST_SHARE)
    )
