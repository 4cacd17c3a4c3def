from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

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


@dataclass(frozen=True)
class Swarm:
    positions: Array
    velocities: Array
    """In 127ths of their bound, so that a checkpoint takes a byte for each at most."""
    bests: Array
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
        return 2 * masks_bytes(problem, self.particles) + self.particles * problem.space.count / 2

    @property
    def rounds(self) -> int:
        return self.iterations or 1

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, population_round(problem, self.particles), 120, 3)
        return self.model_copy(update={"iterations": self.iterations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        return population_round(problem, self.particles).times(self.rounds + 1)

    def start(self, evaluator: "Evaluator") -> Swarm:
        masks, scores = first_population(self.particles, evaluator, evaluator.random())
        return Swarm(masks, np.zeros(masks.shape, np.int8), masks, scores, 0)

    def step(self, state: Swarm, evaluator: "Evaluator") -> Swarm:
        random, space, shape = evaluator.random(1, state.round), evaluator.space, state.positions.shape
        leader, here = state.bests[evaluator.order(state.bests, state.best_scores)[0]], state.positions.view(np.int8)
        own_pull = self.cognitive * random.random(shape, np.float32) * (state.bests - here)
        swarm_pull = self.social * random.random(shape, np.float32) * (leader - here)
        # At this bound a particle that has settled still changes a feature or two.
        bound = np.float32(np.log(evaluator.problem.neighbours + 1) / 2 + 0.3)
        velocities = (self.inertia * bound / 127 * state.velocities + own_pull + swarm_pull).clip(-bound, bound)
        # A velocity plus logistic noise is positive with the sigmoid's probability; `pick` then mends the size.
        draws = velocities + random.logistic(size=shape)
        followed = np.where(random.random(self.particles) < 0.5, state.bests.sum(axis=1), leader.sum())
        positions = pick(
            draws, (draws > 0).sum(axis=1).clip(followed - 1, followed + random.integers(2, size=len(draws))), space
        )
        scores = evaluator.score(Moves.marked(positions))
        bests = np.where((scores >= state.best_scores)[:, None], positions, state.bests)
        kept = np.rint(velocities * (127 / bound)).astype(np.int8)
        return Swarm(positions, kept, bests, np.maximum(scores, state.best_scores), state.round + 1)
