from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.ranking.base import Ranking, leading, scoring_effort
from featsieve.searches.ranking.candidates import Candidates, candidate_shape
from featsieve.subsets.moves import Moves
from featsieve.subsets.space import Space, usual_sizes
from featsieve.types import Array

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_EVERY_SIZE = 30
_FURTHEST = 200


@dataclass(frozen=True)
class Ranked:
    order: Array
    scored: int
    ended: bool


class MutualInformation(Ranking):
    """Adds, one at a time, the feature that tells most about the target beyond what those before it tell."""

    name: Literal["mutual_information"] = "mutual_information"
    """Which search."""
    method: Literal["jmi", "mrmr", "cmim"] = "jmi"
    """How a feature is rated beside those already chosen. `jmi` sums what it tells together with each of them. `mrmr`
    takes what it tells alone, less its mean information about them. `cmim` takes the least that it adds to any one."""
    bins: int = Field(10, ge=2, le=30)
    """Numbers, a numeric target too, are cut into this many bins of equal count."""

    state_type = Ranked

    def estimate(self, problem: SearchProblem) -> Effort:
        (rows, units), sizes = candidate_shape(problem), _sizes(problem.space)
        cells = self.bins**2 * (problem.shape.classes if problem.info.classes else self.bins)
        counting = units * (15 * rows + (sizes[-1] + problem.space.included) * (0.4 * rows + 0.5 * cells)) * 1e-9
        return Effort.of([Effort(0, counting, 0), scoring_effort(problem, sizes)])

    def start(self, evaluator: "Evaluator") -> Ranked:
        from featsieve.searches.ranking.information import ranking

        space = evaluator.space
        steps = ranking(Candidates.of(evaluator), space, self.method, self.bins, _sizes(space)[-1])
        return Ranked(evaluator.work("ranking", steps), 0, False)

    def step(self, state: Ranked, evaluator: "Evaluator") -> Ranked:
        sizes = _sizes(evaluator.space)
        evaluator.score(Moves.listing(leading(state.order, [sizes[state.scored]], evaluator.space)))
        return Ranked(state.order, state.scored + 1, state.scored + 1 == len(sizes))

    def finished(self, state: Ranked) -> bool:
        return state.ended


def _sizes(space: Space) -> list[int]:
    most = min(space.high, space.low + _FURTHEST)
    first = range(space.low, min(space.low + _EVERY_SIZE, most))
    return [*first, *(size for size in usual_sizes(most) if size >= first.stop)]
