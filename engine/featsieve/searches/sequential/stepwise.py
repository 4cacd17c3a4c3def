"""The add and remove steps that the sequential searches share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from featsieve.evaluation.archive import Entry
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import Search
from featsieve.subsets.moves import Moves, Subset
from featsieve.subsets.space import Space
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class Position:
    subset: Subset
    ended: bool


class Stepwise(Search):
    """A walk through the sizes: up from the included features, or down from all of them."""

    state_type: ClassVar[type] = Position

    @property
    def forward(self) -> bool:
        return True

    def finished(self, state: Any) -> bool:
        return bool(state.ended)

    def origin(self, evaluator: "Evaluator") -> Entry | None:
        """Where the walk starts, scored; None for the empty subset."""
        if self.forward and not evaluator.space.included:
            return None
        return evaluator.best(Moves.listing([() if self.forward else range(evaluator.space.count)]))

    def additions(self, subset: Subset, space: Space) -> Ints:
        # On the way down, subsets cost too much until near the end, and only removals need to mind that.
        return space.addable(subset) if self.forward else space.outside(subset)

    def move(self, subset: Subset, evaluator: "Evaluator", onward: bool = True) -> Entry | None:
        """The best subset one step onward, or one step back. None if there is none."""
        if onward == self.forward:
            moves = Moves.adding(subset, self.additions(subset, evaluator.space))
        else:
            moves = Moves.removing(subset, evaluator.space.removable(subset))
        return evaluator.best(moves) if moves.total else None

    def goal(self, space: Space, beyond: int = 0) -> int:
        return min(space.high + beyond, space.count) if self.forward else max(space.low - beyond, space.smallest)

    def arrived(self, subset: Subset, space: Space, beyond: int = 0) -> bool:
        return len(subset) >= self.goal(space, beyond) if self.forward else len(subset) <= self.goal(space, beyond)

    def walks(
        self, problem: SearchProblem, onward: float, back: float, beyond: int, among: int | None = None
    ) -> Effort:
        """The effort of passing each size so many times in each direction."""
        space = problem.space
        first, last = (1, self.goal(space, beyond)) if self.forward else (self.goal(space, beyond), space.count - 1)
        origin = problem.batches(0 if self.forward else space.count, bool(space.included) or not self.forward, 1, True)
        there = problem.walk(first, last, self.forward, among).times(onward)
        return Effort.of([origin, there, problem.walk(first, last, not self.forward, among).times(back)])
