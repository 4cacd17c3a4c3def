"""What the folds' traces decide: the size, the order and, along its path, the models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featsieve.searches.base import Verdict
from featsieve.searches.path.curves import Curves
from featsieve.searches.path.plan import Hint, PathPlan
from featsieve.searches.path.tracing import Trace, point_on
from featsieve.subsets.moves import Subset
from featsieve.subsets.space import Space
from featsieve.types import Ints


@dataclass(frozen=True)
class Decision:
    plan: PathPlan
    curves: Curves | None
    """None where no fold could be scored."""
    size: int
    ranker: int

    @staticmethod
    def of(plan: PathPlan, traces: Sequence[Trace]) -> "Decision":
        space = plan.problem.space
        shift = _shift(space)
        curves = None
        if traces:
            curves = Curves.of(np.array(plan.traced_sizes) + shift, np.array([each.merits for each in traces]))
        if curves is None:
            # With no evidence, the root of the rows is about as many features as they can support.
            size = math.isqrt(plan.problem.shape.rows)
            return Decision(plan, None, min(max(size, space.low), space.high, plan.held), 0)
        allowed = curves.up_to(space.high + shift)
        size = allowed.least_size(plan.tolerance(allowed.envelope)) - shift
        size = min(max(size, space.low), space.high)
        return Decision(plan, curves, size, curves.best_order(size + shift))

    def model_at(self, size: int) -> int:
        """The place of the model that does best with so many free units."""
        if self.curves is None:
            return 0
        return self.curves.best_model(self.ranker, size + _shift(self.plan.problem.space))

    def hint(self, traces: Sequence[Trace]) -> Hint | None:
        if not traces:
            return None
        orders = [each.orders[self.ranker] for each in traces]
        # A unit's places are averaged as logarithms, so that one fold which preferred its copy does not sink it.
        places = np.full((len(orders), self.plan.problem.space.count), len(orders[0]) + 1.0)
        for own, order in zip(places, orders, strict=True):
            own[order] = np.arange(len(order)) + 1
        order = np.argsort(np.log(places).mean(axis=0), kind="stable")
        return Hint(order[np.isin(order, orders)], self.size)

    def points(self, order: Ints, space: Space) -> dict[int, Subset]:
        """The subset at each of the path's sizes, and at the chosen one."""
        return {size: point_on(order, size, space) for size in sorted({*self.plan.sizes, self.size})}

    def verdict(self, order: Ints, space: Space) -> Verdict:
        points = self.points(order, space)
        chosen = points[self.size]
        is_chosen = np.isin(order, chosen)
        rest = np.setdiff1d(np.array(chosen, np.int64), order)
        ranking = np.concatenate([order[is_chosen], rest, order[~is_chosen]])
        models = {units: self.plan.models[self.model_at(size)] for size, units in points.items()}
        return Verdict(
            units=chosen,
            path=tuple(dict.fromkeys(points.values())),
            ranking=tuple(ranking.tolist()),
            models=models if self.curves and self.plan.is_under_own_model else {},
        )

    def scores_in(self, fold: Trace, space: Space) -> dict[Subset, float]:
        """What a fold has already scored of the path that this decision gives it."""
        points = self.points(fold.orders[self.ranker].astype(np.int64), space)
        scores = {}
        for column, size in enumerate(self.plan.traced_sizes):
            score = float(fold.scores[self.ranker, self.model_at(size), column])
            if math.isfinite(score):
                scores[points[size]] = score
        return scores


def _shift(space: Space) -> int:
    """On a curve the included features count as one, so that a subset of them alone has a size."""
    return min(space.included, 1)
