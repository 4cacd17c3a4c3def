"""The two orders that are `robust`'s own, and what they cost. Nothing here loads a kernel until it runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from featsieve.costs import NANOSECOND, paths
from featsieve.costs.models import tree_nanoseconds
from featsieve.evaluation.problem import SearchProblem
from featsieve.searches.path.plan import Hint, PathPlan, Ranker
from featsieve.searches.robust import limits
from featsieve.steps import Steps
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits

_CELL_BYTES = 70
_OUTPUT_BYTES = 48
"""For each cell and each output of a row, while they are scaled."""
_DISTINCT_SHARE = 0.7
"""Of the rows that a tree draws."""


@dataclass(frozen=True)
class ByPruning(Ranker):
    """A forest's shortlist, pruned under a smooth loss. It is the best order for a few features."""

    tree_models: tuple[int, ...]
    """These score only its shortlist. Beyond that their own orders serve them better."""

    def suits(self, model: int, size: int) -> bool:
        return model in self.models or (model in self.tree_models and size <= limits.LARGEST_BOOSTED)

    def order(self, fits: "Fits", random: np.random.Generator, hint: Hint | None) -> Steps[Ints]:
        from featsieve.searches.robust.ordering import pruned_order

        return pruned_order(fits.evaluator, fits.training, random)

    def seconds(self, plan: PathPlan, in_fold: bool) -> float:
        problem = plan.problem
        rows = plan.training_rows(in_fold)
        info = problem.info
        length = limits.shortlist_length(problem.space)
        units: float = min(problem.space.count, limits.forest_units(problem, rows))
        forest_cells = min(rows, limits.FOREST_ROWS) * problem.columns_of(units)
        nanoseconds = paths.shortlisting_nanoseconds(info.nonzeros or rows * len(info.features), forest_cells)
        drawn = _DISTINCT_SHARE * min(rows, limits.TREE_ROWS)
        while True:
            tree = tree_nanoseconds(drawn, 0, problem.shape.classes, problem.columns_of(units) ** 0.5)
            nanoseconds += limits.trees_for(rows, units <= length) * tree
            if units <= length:
                break
            units = max(units * limits.KEPT_SHARE, length)
        if units <= limits.LARGEST_PRUNED:
            linear_cells = min(rows, limits.LINEAR_ROWS) * problem.columns_of(units)
            nanoseconds += paths.pruning_nanoseconds(units, min(rows, limits.SMOOTHER_ROWS), linear_cells)
        return nanoseconds * NANOSECOND

    def working_bytes(self, problem: SearchProblem) -> float:
        return _scaling_bytes(problem)


@dataclass(frozen=True)
class ByRidge(Ranker):
    """Elimination by reweighted ridge regression. It is the best order where many features each add a little."""

    within_periods: bool = False
    """Whether it compares only rows of one period, as a panel's fixed effects do. A series that all the units share
    fits their common level by chance, on far less evidence than its rows suggest, and then comes last."""

    def order(self, fits: "Fits", random: np.random.Generator, hint: Hint | None) -> Steps[Ints]:
        from featsieve.searches.robust.ordering import ridge_order

        return ridge_order(fits.evaluator, fits.training, fits.held, random, self.within_periods)

    def seconds(self, plan: PathPlan, in_fold: bool) -> float:
        problem = plan.problem
        rows = plan.training_rows(in_fold)
        units = limits.ridge_units(problem, rows)
        rows = min(rows, limits.linear_rows(problem, units))
        return paths.ridge_nanoseconds(rows, problem.columns_of(units)) * NANOSECOND

    def working_bytes(self, problem: SearchProblem) -> float:
        return _scaling_bytes(problem)


def _scaling_bytes(problem: SearchProblem) -> float:
    rows = min(problem.shape.rows, limits.LINEAR_ROWS)
    least = min(rows, limits.FOREST_ROWS) * problem.columns_of(problem.space.low)
    cells = min(rows * problem.columns_of(problem.space.count), max(limits.LINEAR_CELLS, least))
    return _CELL_BYTES * cells + _OUTPUT_BYTES * rows * problem.shape.classes
