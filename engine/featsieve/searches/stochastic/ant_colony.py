from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.sequential.individual import own_scores
from featsieve.searches.stochastic.base import (
    Evolving,
    Members,
    Population,
    Rounds,
    default_rounds,
    first_population,
    pick,
    population_round,
)
from featsieve.subsets.moves import Moves
from featsieve.types import Array

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_STRAYS = 2.0
"""How many of an ant's features leave the marked subset, about, once the trails are at their bounds."""


@dataclass(frozen=True)
class Colony:
    trails: Array
    appeal: Array
    """Each unit's place by its own J, from near 0 for the worst to 1."""
    leader: Population
    """The best subset since the trails were last reset."""
    round: int


class AntColony(Evolving):
    """A MAX-MIN ant system (Stützle and Hoos): ants draw features by pheromone and by each feature's own J, the best
    ant lays pheromone, trails evaporate within bounds, and they are reset when the colony stagnates."""

    name: Literal["ant_colony"] = "ant_colony"
    """Which search."""
    ants: Members = 40
    """How many subsets each iteration builds."""
    iterations: Rounds | None = None
    """How many iterations. The default grows with the problem."""
    evaporation: float = Field(0.1, gt=0, le=1)
    """The share of each trail that an iteration loses."""
    alpha: float = Field(1.0, ge=0, le=10)
    """The exponent of the pheromone."""
    beta: float = Field(0.3, ge=0, le=10)
    """The exponent of a feature's own merit."""

    state_type = Colony

    @property
    def breeding(self) -> int:
        return self.ants

    def state_bytes(self, problem: SearchProblem) -> float:
        return 12 * problem.space.count

    @property
    def rounds(self) -> int:
        return self.iterations or 1

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, population_round(problem, self.ants), 120, 3)
        return self.model_copy(update={"iterations": self.iterations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        building = population_round(problem, self.ants).times(self.rounds + 1)
        return Effort.of([problem.batches(1, 1, problem.space.count), building])

    def start(self, evaluator: "Evaluator") -> Colony:
        scores = own_scores(evaluator)
        appeal = np.sort(scores).searchsorted(scores, "right") / len(scores)
        return self._reset(appeal, 0, evaluator)

    def _reset(self, appeal: np.ndarray, round: int, evaluator: "Evaluator") -> Colony:
        scouts = first_population(self.ants, evaluator, evaluator.random(0, round))
        return Colony(np.ones(len(appeal)), appeal, Population.fittest(*scouts, 1, round, evaluator), round)

    def step(self, state: Colony, evaluator: "Evaluator") -> Colony:
        random, space, leader = evaluator.random(1, state.round), evaluator.space, state.leader
        if state.round - leader.round > 4 / self.evaporation + evaluator.problem.neighbours / self.ants:
            return self._reset(state.appeal, state.round + 1, evaluator)
        size = int(leader.masks.sum())
        # The highest of log-weights plus Gumbel noise are a draw without replacement in proportion to the weights.
        weights = self.alpha * np.log(state.trails) + self.beta * np.log(state.appeal)
        sizes = size + random.binomial(4, 0.5, self.ants) - 2
        ants = pick(weights + random.gumbel(size=(self.ants, space.count)), sizes, space)
        best = Population.fittest(ants, evaluator.score(Moves.marked(ants)), 1, state.round, evaluator)
        if best.scores[0] >= leader.scores[0]:
            leader = best if best.scores[0] > leader.scores[0] else Population(best.masks, best.scores, leader.round)
        layer = leader if state.round % 2 else best
        least = min(_STRAYS / max(space.count - size, 1) / np.log(size + 2), 0.5)
        trails = (1 - self.evaporation) * state.trails + self.evaporation * layer.masks[0]
        return Colony(trails.clip(least, 1), state.appeal, leader, state.round + 1)
