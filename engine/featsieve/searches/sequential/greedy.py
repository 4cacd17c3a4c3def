"""Sequential forward selection (Whitney 1971) and backward selection (Marill and Green 1963)."""

from typing import TYPE_CHECKING, Literal

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.sequential.stepwise import Position, Stepwise

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


class Greedy(Stepwise):
    """Takes the best step onward, and never one back."""

    def estimate(self, problem: SearchProblem) -> Effort:
        return self.walks(problem, onward=1, back=0, beyond=0)

    def start(self, evaluator: "Evaluator") -> Position:
        subset = self.origin(evaluator)
        return Position(subset, self.arrived(subset, evaluator.space))

    def step(self, state: Position, evaluator: "Evaluator") -> Position:
        best = self.move(state.subset, evaluator)
        if best is None:
            return Position(state.subset, ended=True)
        return Position(best.units, self.arrived(best.units, evaluator.space))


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
