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
    """The state of a walk that needs no memory."""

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

    def origin(self, evaluator: "Evaluator") -> Subset:
        """Where the walk starts. It is scored, unless it has no feature at all."""
        subset = () if self.forward else tuple(range(evaluator.space.count))
        if subset or evaluator.space.included:
            evaluator.score(Moves.listing([subset]))
        return subset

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
        """The last size that was asked for, or so many sizes beyond it."""
        if self.forward:
            return min(space.high + beyond, space.count)
        return max(space.low - beyond, space.smallest)

    def arrived(self, subset: Subset, space: Space, beyond: int = 0) -> bool:
        goal = self.goal(space, beyond)
        return len(subset) >= goal if self.forward else len(subset) <= goal

    def walks(
        self, problem: SearchProblem, onward: float, back: float, beyond: int, among: int | None = None
    ) -> Effort:
        """The effort of passing each size so many times in each direction."""
        space = problem.space
        if self.forward:
            first = 1
            last = self.goal(space, beyond)
            origin = problem.batches(0, 1 if space.included else 0, 1, fresh=True)
        else:
            first = self.goal(space, beyond)
            last = space.count - 1
            origin = problem.batches(space.count, 1, 1, fresh=True)
        steps_onward = problem.walk(first, last, self.forward, among).times(onward)
        steps_back = problem.walk(first, last, not self.forward, among).times(back)
        return Effort.of([origin, steps_onward, steps_back])
