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

    def resolve(self, problem: SearchProblem) -> Self:
        if self.p == self.q:
            raise SpecError("search.p", "p and q must differ, or the subset would never change size")
        return self

    def estimate(self, problem: SearchProblem) -> Effort:
        onward, back = max(self.p, self.q), min(self.p, self.q)
        return self.walks(problem, onward / (onward - back), back / (onward - back), back // 2)

    def start(self, evaluator: "Evaluator") -> Cycle:
        origin = self.origin(evaluator)
        subset = origin.units if origin else ()
        return Cycle(subset, self.arrived(subset, evaluator.space))

    def step(self, state: Cycle, evaluator: "Evaluator") -> Cycle:
        onward = state.turn < max(self.p, self.q)
        spent = onward and self.arrived(state.subset, evaluator.space, min(self.p, self.q))
        best = None if spent else self.move(state.subset, evaluator, onward)
        subset, blocked = best.units if best else state.subset, state.blocked or (onward and not best)
        turn = (state.turn + 1) % (self.p + self.q)
        return Cycle(subset, turn == 0 and (blocked or self.arrived(subset, evaluator.space)), turn, blocked)
