from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.ranking.base import Ranking, forest_seconds, leading, scoring_effort
from featsieve.searches.ranking.candidates import Candidates, candidate_shape
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.subsets.space import Space
from featsieve.types import Array, Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_TREES = 100


@dataclass(frozen=True)
class Elimination:
    order: Array
    """The units that remain, and then those that were dropped, the latest first."""
    size: int
    scored: bool


class RecursiveElimination(Ranking):
    """Fits a model, drops the least important share of the features, and repeats. It goes by the criterion's own
    coefficients or importances, and by a random forest's where the criterion has none."""

    name: Literal["recursive_elimination"] = "recursive_elimination"
    """Which search."""
    share: float = Field(0.2, ge=0, lt=1)
    """The share of the remaining features that each round drops, rounded down. It drops at least one."""

    state_type = Elimination

    def _after(self, size: int, space: Space) -> int:
        return max(size - max(int(size * self.share), 1), space.high if size > space.high else space.low)

    def estimate(self, problem: SearchProblem) -> Effort:
        (rows, size), space, sizes, fitting = candidate_shape(problem), problem.space, [], 0.0
        while True:
            sizes += [size] * (size <= space.high)
            if size <= space.low:
                break
            forest = forest_seconds(rows, problem.columns_of(size), problem.shape.classes, _TREES)
            fitting += problem.cost(size).fresh / 4 if problem.criterion.has_importances else forest
            fitting, size = fitting + 20e-9 * rows * problem.columns_of(size), self._after(size, space)
        largest = candidate_shape(problem)[1] if problem.criterion.has_importances else 0
        return Effort.of([scoring_effort(problem, sizes), Effort(0, fitting, largest)])

    def start(self, evaluator: "Evaluator") -> Elimination:
        size = candidate_shape(evaluator.problem)[1]
        return Elimination(evaluator.space.most_relevant(size), size, size > evaluator.space.high)

    def step(self, state: Elimination, evaluator: "Evaluator") -> Elimination:
        space, remaining = evaluator.space, np.sort(state.order[: state.size])
        if not state.scored:
            evaluator.score(Moves.listing(leading(state.order, [state.size], space)))
            return Elimination(state.order, state.size if state.size > space.low else -1, True)
        importances = evaluator.work(state.size, _importances(remaining, evaluator))
        order = np.append(remaining[np.lexsort((-space.relevance[remaining], -importances))], state.order[state.size :])
        size = self._after(state.size, space)
        return Elimination(order, size, size > space.high)

    def finished(self, state: Elimination) -> bool:
        return state.size < 0

    def open_share(self, state: Elimination, evaluator: "Evaluator") -> float:
        return float(np.sqrt(max(state.size, 0) / len(state.order)))


def _importances(units: Ints, evaluator: "Evaluator") -> Steps[Floats]:
    from featsieve.trees.forest import Forest, Growth

    candidates = Candidates.of(evaluator, units)
    design, own = candidates.design, None
    if evaluator.problem.criterion.has_importances:
        own = yield from evaluator.journal.scorer.importances(design.columns)
    if own is None:
        growth = Growth(_TREES, seed=int(evaluator.random(len(units)).integers(2**32)))
        own = yield from Forest.on(design).usual_importances(np.arange(design.width), growth)
    return candidates.by_unit(np.nan_to_num(own))
