"""Plus-p-take-away-q (Stearns 1976)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.sequential.stepwise import Stepwise
from featsieve.subsets.moves import Subset

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class Cycle:
    """The state of the search."""

    subset: Subset
    ended: bool
    turn: int = 0
    """How many steps of this cycle have been taken."""
    blocked: bool = False
    """Whether a step onward has run out of features, which makes this cycle the last."""


class Pta(Stepwise):
    """Plus-p-take-away-q: cycles of p additions and q removals. Forward where p > q, backward where p < q."""

    name: Literal["pta"] = "pta"
    """Which search."""
    p: int = Field(2, ge=0, le=100)
    """Additions in each cycle."""
    q: int = Field(1, ge=0, le=100)
    """Removals in each cycle."""

    state_type = Cycle

    @property
    def forward(self) -> bool:
        return self.p > self.q

    @property
    def _steps_onward(self) -> int:
        return max(self.p, self.q)

    @property
    def _steps_back(self) -> int:
        return min(self.p, self.q)

    def resolve(self, problem: SearchProblem) -> Self:
        if self.p == self.q:
            raise SpecError("search.p", "p and q must differ, or the subset would never change size")
        return self

    def estimate(self, problem: SearchProblem) -> Effort:
        advance = self._steps_onward - self._steps_back
        return self.walks(problem, self._steps_onward / advance, self._steps_back / advance, self._steps_back // 2)

    def start(self, evaluator: "Evaluator") -> Cycle:
        subset = self.origin(evaluator)
        return Cycle(subset, self.arrived(subset, evaluator.space))

    def step(self, state: Cycle, evaluator: "Evaluator") -> Cycle:
        onward = state.turn < self._steps_onward
        # It goes no further past its goal than the cycle's steps back can return.
        far_enough = onward and self.arrived(state.subset, evaluator.space, self._steps_back)
        best = None if far_enough else self.move(state.subset, evaluator, onward)
        subset = best.units if best else state.subset
        blocked = state.blocked or (onward and best is None)
        turn = (state.turn + 1) % (self.p + self.q)
        ended = turn == 0 and (blocked or self.arrived(subset, evaluator.space))
        return Cycle(subset, ended, turn, blocked)
