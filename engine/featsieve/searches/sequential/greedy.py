from typing import TYPE_CHECKING, Literal

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.sequential.stepwise import Position, Stepwise

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


class Greedy(Stepwise):
    def estimate(self, problem: SearchProblem) -> Effort:
        return self.walks(problem, 1, 0, 0)

    def start(self, evaluator: "Evaluator") -> Position:
        origin = self.origin(evaluator)
        subset = origin.units if origin else ()
        return Position(subset, self.arrived(subset, evaluator.space))

    def step(self, state: Position, evaluator: "Evaluator") -> Position:
        best = self.move(state.subset, evaluator)
        return Position(best.units, self.arrived(best.units, evaluator.space)) if best else Position(state.subset, True)


class Sfs(Greedy):
    """Sequential forward selection: adds the feature that raises J most, one at a time."""

    name: Literal["sfs"] = "sfs"
    """Which search."""


class Sbs(Greedy):
    """Sequential backward selection: from all the features, removes the least useful, one at a time."""

    name: Literal["sbs"] = "sbs"
    """Which search."""

    @property
    def forward(self) -> bool:
        return False
