from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.searches.sequential.stepwise import Stepwise
from featsieve.subsets.moves import Subset
from featsieve.types import Array

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class FloatingPosition:
    subset: Subset
    ended: bool
    records: Array
    """The best J that the walk has had at each size."""
    retreating: bool


class Floating(Stepwise):
    overshoot: int = Field(2, ge=0, le=1000)
    """How far to go on past the size asked for, since stepping back from there may find a better subset."""

    state_type = FloatingPosition

    def estimate(self, problem: SearchProblem) -> Effort:
        return self.walks(problem, 1.8, 2.2, self.overshoot)

    def start(self, evaluator: "Evaluator") -> FloatingPosition:
        origin = self.origin(evaluator)
        return FloatingPosition(
            origin.units if origin else (), False, np.full(evaluator.space.count + 1, FAILED), False
        )

    def step(self, state: FloatingPosition, evaluator: "Evaluator") -> FloatingPosition:
        subset, space = state.subset, evaluator.space
        if state.retreating:
            # The first step tried every subset one from the origin, so none of those can be beaten.
            travelled = len(subset) if self.forward else space.count - len(subset)
            best = self.move(subset, evaluator, onward=False) if travelled > 2 else None
            if best is None or best.rounded <= state.records[best.size]:
                return FloatingPosition(subset, False, state.records, False)
        else:
            best = None if self.gives_up(state, evaluator) else self.move(subset, evaluator)
            if best is None:
                return FloatingPosition(subset, True, state.records, False)
        records = state.records.copy()
        records[best.size] = max(records[best.size], best.rounded)
        return FloatingPosition(best.units, False, records, True)

    def gives_up(self, state: FloatingPosition, evaluator: "Evaluator") -> bool:
        return self.arrived(state.subset, evaluator.space, self.overshoot)


class Sffs(Floating):
    """Sequential floating forward selection: after each addition, removes features for as long as that beats the best
    known subset of that size."""

    name: Literal["sffs"] = "sffs"
    """Which search."""


class Sbfs(Floating):
    """Sequential floating backward selection: after each removal, adds features back for as long as that beats the
    best known subset of that size."""

    name: Literal["sbfs"] = "sbfs"
    """Which search."""

    @property
    def forward(self) -> bool:
        return False
