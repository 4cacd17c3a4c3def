"""The binary particle swarm (Kennedy and Eberhart 1997)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.costs.searches import VELOCITY_CELL_BYTES
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.stochastic.base import (
    Evolving,
    Members,
    Rounds,
    Share,
    default_rounds,
    first_population,
    masks_bytes,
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
_VELOCITY_STEPS = 127
"""What a signed byte holds."""
_BOUND_MARGIN = 0.3
"""Added to half the logarithm of the neighbours. A particle that has settled then still changes a feature or two."""


@dataclass(frozen=True)
class Swarm:
    """The state of the search. Its arrays have a row for each particle."""

    positions: Array
    velocities: Array
    """In 127ths of their bound, so that a checkpoint takes a byte for each at most."""
    bests: Array
    """The best position that each has had."""
    best_scores: Array
    round: int


class ParticleSwarm(Evolving):
    """Kennedy and Eberhart's binary particle swarm: each feature's velocity is its log-odds of being chosen, and is
    drawn towards the particle's own best subset and the swarm's."""

    name: Literal["particle_swarm"] = "particle_swarm"
    """Which search."""
    particles: Members = 60
    """How many particles."""
    iterations: Rounds | None = None
    """How many iterations. The default grows with the problem."""
    inertia: Share = 1.0
    """The share of its velocity that a particle keeps."""
    cognitive: float = Field(2.0, ge=0, le=100)
    """The pull of a particle's own best subset."""
    social: float = Field(1.0, ge=0, le=100)
    """The pull of the swarm's best subset."""

    state_type = Swarm

    @property
    def breeding(self) -> int:
        return self.particles

    def state_bytes(self, problem: SearchProblem) -> float:
        velocities = VELOCITY_CELL_BYTES * self.particles * problem.space.count
        return 2 * masks_bytes(problem, self.particles) + velocities

    @property
    def rounds(self) -> int:
        return self.iterations or 1

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, population_round(problem, self.particles), _DEFAULT_SWEEPS, _LEAST_ROUNDS)
        return self.model_copy(update={"iterations": self.iterations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        return population_round(problem, self.particles).times(self.rounds + 1)

    def start(self, evaluator: "Evaluator") -> Swarm:
        masks, scores = first_population(self.particles, evaluator, evaluator.random())
        return Swarm(masks, np.zeros(masks.shape, np.int8), masks, scores, 0)

    def step(self, state: Swarm, evaluator: "Evaluator") -> Swarm:
        random = evaluator.random(1, state.round)
        shape = state.positions.shape
        leader = state.bests[evaluator.order(state.bests, state.best_scores)[0]]
        here = state.positions.view(np.int8)
        own_pull = self.cognitive * random.random(shape, np.float32) * (state.bests - here)
        swarm_pull = self.social * random.random(shape, np.float32) * (leader - here)
        bound = np.float32(np.log(evaluator.problem.neighbours + 1) / 2 + _BOUND_MARGIN)
        momentum = self.inertia * bound / _VELOCITY_STEPS * state.velocities
        velocities = (momentum + own_pull + swarm_pull).clip(-bound, bound)

        # A velocity plus logistic noise is positive with the sigmoid's probability.
        draws = velocities + random.logistic(size=shape)
        # A particle's size stays within one of its own best's or the leader's, and may grow only half of the time.
        followed = np.where(random.random(self.particles) < 0.5, state.bests.sum(axis=1), leader.sum())
        largest = followed + random.integers(2, size=self.particles)
        sizes = np.count_nonzero(draws > 0, axis=1).clip(followed - 1, largest)
        positions = pick(draws, sizes, evaluator.space)

        scores = evaluator.score(Moves.marked(positions))
        no_worse = scores >= state.best_scores
        return Swarm(
            positions=positions,
            velocities=np.rint(velocities * (_VELOCITY_STEPS / bound)).astype(np.int8),
            bests=np.where(no_worse[:, None], positions, state.bests),
            best_scores=np.maximum(scores, state.best_scores),
            round=state.round + 1,
        )
