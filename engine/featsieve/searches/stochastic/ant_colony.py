"""The MAX-MIN ant system (Stützle and Hoos 2000), with a trail on each unit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.costs.searches import COLONY_UNIT_BYTES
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

# The default effort, in sweeps of a subset's neighbours.
_DEFAULT_SWEEPS = 120
_LEAST_ROUNDS = 3
_SETTLING_TIMES = 4
"""After so many times one over the evaporation, a trail is within 2% of where it is going."""
_SIZE_SPREAD = 2
"""How far an ant's size may be from the leader's."""
_HIGHEST_FLOOR = 0.5
"""Of the trails, so that a marked unit still stands out among very few."""
_STRAYS = 2.0
"""How many of an ant's features leave the marked subset, about, once the trails are at their bounds."""


@dataclass(frozen=True)
class Colony:
    """The state of the search."""

    trails: Array
    """Each unit's pheromone."""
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
        return COLONY_UNIT_BYTES * problem.space.count

    @property
    def rounds(self) -> int:
        return self.iterations or 1

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, population_round(problem, self.ants), _DEFAULT_SWEEPS, _LEAST_ROUNDS)
        return self.model_copy(update={"iterations": self.iterations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        building = population_round(problem, self.ants).times(self.rounds + 1)
        return Effort.of([problem.batches(1, 1, problem.space.count), building])

    def start(self, evaluator: "Evaluator") -> Colony:
        scores = own_scores(evaluator)
        appeal = np.sort(scores).searchsorted(scores, "right") / len(scores)
        return self._reset(appeal, 0, evaluator)

    def _reset(self, appeal: np.ndarray, round: int, evaluator: "Evaluator") -> Colony:
        """Even trails, and as the leader the best of some random subsets."""
        masks, scores = first_population(self.ants, evaluator, evaluator.random(0, round))
        leader = Population.fittest(masks, scores, 1, round, evaluator)
        return Colony(np.ones(len(appeal)), appeal, leader, round)

    def step(self, state: Colony, evaluator: "Evaluator") -> Colony:
        space = evaluator.space
        leader = state.leader
        # It has stagnated once the trails have settled, and the ants have had time to try the leader's neighbours.
        patience = _SETTLING_TIMES / self.evaporation + evaluator.problem.neighbours / self.ants
        if state.round - leader.round > patience:
            return self._reset(state.appeal, state.round + 1, evaluator)

        random = evaluator.random(1, state.round)
        size = int(leader.masks.sum())
        sizes = size + random.binomial(2 * _SIZE_SPREAD, 0.5, self.ants) - _SIZE_SPREAD
        # The highest of log-weights plus Gumbel noise are a draw without replacement in proportion to the weights.
        weights = self.alpha * np.log(state.trails) + self.beta * np.log(state.appeal)
        ants = pick(weights + random.gumbel(size=(self.ants, space.count)), sizes, space)
        best = Population.fittest(ants, evaluator.score(Moves.marked(ants)), 1, state.round, evaluator)
        if best.scores[0] > leader.scores[0]:
            leader = best
        elif best.scores[0] == leader.scores[0]:  # It moves along a plateau, but that is no progress.
            leader = Population(best.masks, best.scores, leader.round)

        # The leader and the round's best take turns to lay pheromone.
        laying = leader if state.round % 2 else best
        trails = (1 - self.evaporation) * state.trails + self.evaporation * laying.masks[0]
        floor = min(_STRAYS / max(space.count - size, 1) / np.log(size + 2), _HIGHEST_FLOOR)
        return Colony(trails.clip(floor, 1), state.appeal, leader, state.round + 1)
