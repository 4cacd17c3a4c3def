"""The path of greedy selection by mutual information (Brown, Pocock, Zhao and Luján, 2012)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from featsieve.costs import NANOSECOND
from featsieve.costs.paths import information_nanoseconds
from featsieve.evaluation.problem import SearchProblem
from featsieve.searches.path.plan import Hint, PathPlan, Ranker
from featsieve.searches.path.search import PathSearch
from featsieve.searches.ranking.candidates import Candidates, candidate_shape
from featsieve.steps import Steps
from featsieve.subsets.space import Space
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits

Method = Literal["jmi", "mrmr", "cmim"]

_FURTHEST = 200
"""So many features beyond the least size are chosen one by one. The rest follow by their F statistic."""
_CELL_BYTES = 12


class MutualInformation(PathSearch):
    """Adds, one at a time, the feature that tells most about the target beyond what those before it tell."""

    name: Literal["mutual_information"] = "mutual_information"
    """Which search."""
    method: Method = "jmi"
    """How a feature is rated beside those already chosen. `jmi` sums what it tells together with each of them. `mrmr`
    takes what it tells alone, less its mean information about them. `cmim` takes the least that it adds to any one."""
    bins: int = Field(10, ge=2, le=30)
    """Numbers, a numeric target too, are cut into this many bins of equal count."""

    def usual_choice(self, tolerance: float | None) -> Literal["search", "best"]:
        """Counts on a fold's fewer rows give a worse order than all the rows do, so the folds would keep too many."""
        return "best" if tolerance is None else "search"

    def make_plan(self, problem: SearchProblem) -> PathPlan:
        plan = PathPlan.under_own_model(problem)
        return plan.with_rankers(_ByInformation(tuple(range(len(plan.models))), self.method, self.bins))


@dataclass(frozen=True)
class _ByInformation(Ranker):
    method: Method
    bins: int

    def order(self, fits: "Fits", random: np.random.Generator, hint: Hint | None) -> Steps[Ints]:
        from featsieve.searches.ranking.information import ranking

        space = fits.evaluator.space
        rows, units = candidate_shape(fits.plan.problem)
        samples = fits.training.samples
        sample = fits.training.on_rows(samples.drawn(np.arange(len(samples)), rows))
        candidates = Candidates.of(fits.evaluator, fits.held[:units], sample)
        return ranking(candidates, space, self.method, self.bins, _rounds(space))

    def seconds(self, plan: PathPlan, in_fold: bool) -> float:
        problem = plan.problem
        rows = plan.training_rows(in_fold)
        most_rows, units = candidate_shape(problem)
        target_bins = len(problem.info.classes) or self.bins
        rounds = _rounds(problem.space) + problem.space.included
        return NANOSECOND * information_nanoseconds(min(rows, most_rows), units, rounds, self.bins**2 * target_bins)

    def working_bytes(self, problem: SearchProblem) -> float:
        rows, units = candidate_shape(problem)
        return _CELL_BYTES * rows * units


def _rounds(space: Space) -> int:
    """Half as many again as can be chosen, so that the ranking goes on past the answer."""
    return min(space.high + max(space.high // 2, 10), space.low + _FURTHEST, space.count)
