"""The best individual features, which is the baseline of Jain and Zongker (1997)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.searches.base import Search
from featsieve.subsets.moves import Moves
from featsieve.types import Array, Floats

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class Ranking:
    """The state of the search."""

    units: Array
    """Best first."""
    size: int
    """How many of the best are scored together next."""
    ended: bool


def own_scores(evaluator: "Evaluator") -> Floats:
    """J of each free unit, alone but for the included ones."""
    scores = np.full(evaluator.space.count, FAILED)
    addable = evaluator.space.addable(())
    scores[addable] = evaluator.score(Moves.adding((), addable))
    return scores


class Individual(Search):
    """Ranks the features by their own J and takes the top ones. It is blind to how they work together."""

    name: Literal["individual"] = "individual"
    """Which search."""

    state_type = Ranking

    def estimate(self, problem: SearchProblem) -> Effort:
        space = problem.space
        together = problem.batches((space.low + space.high) // 2, space.high - space.low + 1, 1, fresh=True)
        return Effort.of([problem.batches(1, 1, space.count), together._replace(largest=space.high)])

    def start(self, evaluator: "Evaluator") -> Ranking:
        space = evaluator.space
        best_first = np.lexsort((-space.relevance[:-1], -own_scores(evaluator)))
        return Ranking(best_first, space.low, ended=False)

    def step(self, state: Ranking, evaluator: "Evaluator") -> Ranking:
        subset = evaluator.space.fill(state.units, state.size)
        affordable = len(subset) == state.size
        if affordable:
            evaluator.score(Moves.listing([subset]))
        return Ranking(state.units, state.size + 1, ended=not affordable or state.size == evaluator.space.high)

    def finished(self, state: Ranking) -> bool:
        return state.ended
