"""The leading units of a ranking, and what scoring them costs."""

import numpy as np

from featsieve.costs.models import tree_nanoseconds
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import Search, Stage
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.searches.ranking.candidates import candidate_shape
from featsieve.subsets.moves import Subset
from featsieve.subsets.space import Space
from featsieve.types import Ints


def leading(order: Ints, sizes: list[int], space: Space) -> list[Subset]:
    """For each size, the first units of a ranking that can be afforded. Units that it lacks follow by relevance."""
    rest = space.most_relevant(space.count)
    order = np.append(order, rest[~np.isin(rest, order)])
    return list(dict.fromkeys(space.fill(order, size) for size in sizes))


def scoring_effort(problem: SearchProblem, sizes: list[int]) -> Effort:
    """Of one subset of each size."""
    return Effort.of([problem.batches(size, 1, 1, fresh=True) for size in sizes])


class Ranking(Search):
    def stages(self, problem: SearchProblem) -> list[Stage]:
        return [Stage.of(Exhaustive() if problem.space.has_one_subset else self, problem)]

    def working_bytes(self, problem: SearchProblem) -> float:
        rows, units = candidate_shape(problem)
        return 28 * rows * problem.columns_of(units)


def forest_seconds(rows: int, columns: float, classes: int, trees: int, depth: int | None = None) -> float:
    """Of a forest that is grown for its importances."""
    tried = columns**0.5 if classes > 1 else columns / 3
    return trees * (1.5 * rows + tree_nanoseconds(0.63 * rows, 0, classes, max(tried, 1), depth)) * 1e-9
