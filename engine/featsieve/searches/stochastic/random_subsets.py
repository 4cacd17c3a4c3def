"""Pure random search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from featsieve.costs.searches import DRAWING_CELL_SECONDS
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.stochastic.base import Evaluations, Stochastic, default_rounds, sample
from featsieve.subsets.moves import Moves

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

# The default effort, in sweeps of a subset's neighbours.
_DEFAULT_SWEEPS = 30
_LEAST_EVALUATIONS = 30
# A step draws no more than either, so that drawing takes a few milliseconds.
_BATCH_CELLS = 200_000
_BATCH_SUBSETS = 1000


@dataclass(frozen=True)
class Drawn:
    """The state of the search."""

    count: int


class Random(Stochastic):
    """The best of subsets drawn uniformly, each at a size drawn uniformly. A baseline for the other searches."""

    name: Literal["random"] = "random"
    """Which search."""
    evaluations: Evaluations | None = None
    """How many subsets to draw. The default grows with the problem."""

    state_type = Drawn

    def _draw(self, problem: SearchProblem) -> Effort:
        space = problem.space
        scoring = problem.cost((space.low + space.high) // 2).fresh
        return Effort(1, scoring + space.count * DRAWING_CELL_SECONDS, space.high)

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, self._draw(problem), _DEFAULT_SWEEPS, _LEAST_EVALUATIONS)
        return self.model_copy(update={"evaluations": self.evaluations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        return self._draw(problem).times(self.evaluations or 1)

    def start(self, evaluator: "Evaluator") -> Drawn:
        return Drawn(0)

    def step(self, state: Drawn, evaluator: "Evaluator") -> Drawn:
        left = (self.evaluations or 1) - state.count
        count = min(left, _BATCH_CELLS // evaluator.space.count + 1, _BATCH_SUBSETS)
        masks = sample(count, evaluator.space, evaluator.random(state.count), every_size=True)
        evaluator.score(Moves.marked(masks))
        return Drawn(state.count + count)

    def finished(self, state: Drawn) -> bool:
        return state.count >= (self.evaluations or 1)
