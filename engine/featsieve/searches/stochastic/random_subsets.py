from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.stochastic.base import Evaluations, Stochastic, default_rounds, sample
from featsieve.subsets.moves import Moves

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Drawn:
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
        return Effort(1, problem.cost((space.low + space.high) // 2).fresh + space.count * 12e-9, space.high)

    def resolve(self, problem: SearchProblem) -> Self:
        return self.model_copy(
            update={"evaluations": self.evaluations or default_rounds(problem, self._draw(problem), 30, 30)}
        )

    def estimate(self, problem: SearchProblem) -> Effort:
        return self._draw(problem).times(self.evaluations or 1)

    def start(self, evaluator: "Evaluator") -> Drawn:
        return Drawn(0)

    def step(self, state: Drawn, evaluator: "Evaluator") -> Drawn:
        count = min((self.evaluations or 1) - state.count, _BATCH_CELLS // evaluator.space.count + 1, 1000)
        evaluator.score(Moves.marked(sample(count, evaluator.space, evaluator.random(state.count), every_size=True)))
        return Drawn(state.count + count)

    def finished(self, state: Drawn) -> bool:
        return state.count >= (self.evaluations or 1)
