from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from featsieve.archive import FAILED
from featsieve.boxes import FREE, KEPT, LEAST_SHARE, OUT, Boxes
from featsieve.errors import SpecError
from featsieve.moves import Moves
from featsieve.problem import Effort, Problem
from featsieve.searches.base import SHARD_SECONDS, STEP_SECONDS, Search, Shards, Stage
from featsieve.searches.floating import Sffs

if TYPE_CHECKING:
    from featsieve.evaluator import Evaluator

_SHARDS = 32
_LONGEST_SHARD_SECONDS = 5.0


@dataclass(frozen=True)
class Frontier:
    boxes: Boxes
    began_at: int
    """The evaluator's count when the search started."""


class BranchAndBound(Search):
    """Proves the optimum of a monotone criterion by removing features from the full set, and giving up on any set that
    already scores below the best known subset."""

    name: Literal["branch_and_bound"] = "branch_and_bound"
    """Which search."""

    state_type = Frontier
    complete = True

    def resolve(self, problem: Problem) -> Self:
        if not problem.criterion.monotone:
            raise SpecError(
                "search",
                f"branch_and_bound needs a monotone criterion, and with this {problem.criterion.name} a subset can "
                "score above its superset, so nothing could be pruned; use auto or exhaustive, or a criterion such as "
                "scatter or bhattacharyya",
            )
        return self

    def stages(self, problem: Problem) -> list[Stage]:
        return [Stage.of(Sffs(), problem), Stage.of(self, problem)]

    def seconds_each(self, problem: Problem) -> float:
        space = problem.space
        cost = problem.cost((space.count + space.high) // 2)
        if cost.proof and problem.cost(space.count).proof:
            return 12e-9 + cost.proof * (0.5 + space.count / 40) * (1 if problem.single_columns else 6)
        return cost.edit + (cost.batch + 100e-6) / 6

    def estimate(self, problem: Problem) -> Effort:
        """A guess: how much is pruned depends on the data."""
        space = problem.space
        evaluations = space.count * (1 + float(space.subsets_by_size.max()) ** 0.4)
        return Effort(evaluations, evaluations * self.seconds_each(problem), space.count)

    def start(self, evaluator: "Evaluator") -> Frontier:
        space, began_at = evaluator.space, evaluator.evaluations
        evaluator.score(Moves.listing([np.arange(space.count)]))
        root = Boxes(np.full((1, space.count), FREE, np.int8), np.ones(1))
        return Frontier(root.take(slice(space.low < space.count)), began_at)

    def step(self, state: Frontier, evaluator: "Evaluator") -> Frontier:
        roles, share = state.boxes.roles[-1], float(state.boxes.shares[-1])
        left = evaluator.explore(roles, share, int(STEP_SECONDS / self.seconds_each(evaluator.problem)) + 1)
        children = _expand(roles, share, evaluator) if left is None else left
        return Frontier(Boxes.stacked([state.boxes.take(slice(-1)), children]), state.began_at)

    def finished(self, state: Frontier) -> bool:
        return not len(state.boxes.shares)

    def open_share(self, state: Frontier, evaluator: "Evaluator") -> float:
        return float(state.boxes.shares.sum())

    def split(self, state: Frontier, evaluator: "Evaluator") -> Shards | None:
        each = self.seconds_each(evaluator.problem)
        spent, parts = (evaluator.evaluations - state.began_at) * each, min(len(state.boxes.shares), _SHARDS)
        if parts < 4 or spent < 2 * SHARD_SECONDS:
            return None
        # Shards learn each other's bounds only between rounds, so rounds start short and grow with the search.
        seconds = min(max(spent / parts / 2, SHARD_SECONDS / 2), _LONGEST_SHARD_SECONDS)
        order = np.argsort(-state.boxes.shares, kind="stable")
        states = [Frontier(state.boxes.take(order[part::parts]), state.began_at) for part in range(parts)]
        least = 4 * evaluator.space.count
        return Shards(states, least, int(seconds / each) + least)

    def join(self, state: Frontier, shards: list[Frontier], evaluator: "Evaluator") -> Frontier:
        return Frontier(Boxes.stacked([shard.boxes for shard in shards]), state.began_at)


def _expand(roles: np.ndarray, share: float, evaluator: "Evaluator") -> Boxes:
    """One node of `bound_kernel`'s search, for a criterion that has only batches of removals."""
    space, free, kept = evaluator.space, np.flatnonzero(roles == FREE), roles == KEPT
    members = np.flatnonzero(roles != OUT)
    bounds = evaluator.score(Moves.removing(members, free))
    order = np.argsort(bounds, kind="stable")
    free, bounds = free[order], bounds[order]
    # Below child i lie the sizes from its kept units' up to two less than this node's.
    floors = np.append(np.minimum.accumulate(evaluator.floors[kept.sum() : len(members) - 1][::-1])[::-1], np.inf)
    kept_costs = space.costs[:-1][kept].sum() + space.costs[free].cumsum() - space.costs[free]
    promising = ((bounds > floors) | (bounds == FAILED)) & (floors < np.inf) & (kept_costs <= space.allowance)
    weights = promising * np.arange(len(free))[::-1]
    return Boxes.children(roles, free, promising * np.maximum(weights * share / max(weights.sum(), 1), LEAST_SHARE))
