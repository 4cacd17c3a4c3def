"""The path of recursive feature elimination, under the job's own model."""

from typing import Literal

from pydantic import Field

from featsieve.evaluation.problem import SearchProblem
from featsieve.searches.path.elimination import Elimination
from featsieve.searches.path.plan import PathPlan
from featsieve.searches.path.search import PathSearch


class RecursiveElimination(PathSearch):
    """Fits the criterion's model, drops the least important features, and repeats. It goes by the model's own
    coefficients or gains, by shuffling where it has none, and by boosting where the criterion has no model."""

    name: Literal["recursive_elimination"] = "recursive_elimination"
    """Which search."""
    share: float | None = Field(None, ge=0, lt=1)
    """The share of the remaining features that each round drops, rounded down. It drops at least one. By default the
    steps are long among many features, and short among few."""

    def make_plan(self, problem: SearchProblem) -> PathPlan:
        plan = PathPlan.under_own_model(problem)
        everyone = tuple(range(len(plan.models)))
        # Of the usual models, the booster comes last.
        return plan.with_rankers(Elimination(everyone, model=everyone[-1], share=self.share))
