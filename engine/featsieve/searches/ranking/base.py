"""The leading units of a ranking, and what scoring them costs."""

import numpy as np

from featsieve.evaluation.problem import Effort, SearchProblem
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
