"""The floating searches (Pudil, Novovičová and Kittler 1994)."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from featsieve.costs.searches import FLOATING_STEPS_BACK, FLOATING_STEPS_ONWARD
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.searches.sequential.stepwise import Stepwise
from featsieve.subsets.moves import Subset
from featsieve.types import Array

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class FloatingPosition:
    """The state of the search."""

    subset: Subset
    ended: bool
    records: Array
    """The best J that the walk has had at each size."""
    retreating: bool
    """Whether the next step tries to go back."""


class Floating(Stepwise):
    """After each step onward, it steps back for as long as that sets a record."""

    overshoot: int = Field(2, ge=0, le=1000)
    """How far to go on past the size asked for, since stepping back from there may find a better subset."""

    state_type = FloatingPosition

    def estimate(self, problem: SearchProblem) -> Effort:
        return self.walks(problem, FLOATING_STEPS_ONWARD, FLOATING_STEPS_BACK, self.overshoot)

    def start(self, evaluator: "Evaluator") -> FloatingPosition:
        records = np.full(evaluator.space.count + 1, FAILED)
        return FloatingPosition(self.origin(evaluator), ended=False, records=records, retreating=False)

    def step(self, state: FloatingPosition, evaluator: "Evaluator") -> FloatingPosition:
        subset = state.subset
        if state.retreating:
            # The first step tried every subset one from the origin, so none of those can be beaten.
            travelled = len(subset) if self.forward else evaluator.space.count - len(subset)
            best = self.move(subset, evaluator, onward=False) if travelled > 2 else None
            if best is None or best.rounded <= state.records[best.size]:
                return FloatingPosition(subset, ended=False, records=state.records, retreating=False)
        else:
            best = None if self.gives_up(state, evaluator) else self.move(subset, evaluator)
            if best is None:
                return replace(state, ended=True)
        records = state.records.copy()
        records[best.size] = max(records[best.size], best.rounded)
        return FloatingPosition(best.units, ended=False, records=records, retreating=True)

    def gives_up(self, state: FloatingPosition, evaluator: "Evaluator") -> bool:
        """Whether to take no further step onward."""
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
