"""Clonal selection: CLONALG (de Castro and Von Zuben 2002)."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.stochastic.base import (
    Evolving,
    Members,
    Population,
    Rounds,
    Share,
    default_rounds,
    first_population,
    masks_bytes,
    mutate,
    population_round,
)
from featsieve.subsets.moves import Moves

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

# The default effort, in sweeps of a subset's neighbours.
_DEFAULT_SWEEPS = 120
_LEAST_ROUNDS = 2


class Immune(Evolving):
    """Clonal selection (de Castro and Von Zuben's CLONALG): the best subsets get the most clones, the weaker ones'
    clones mutate more, and the worst subsets are replaced by new ones."""

    name: Literal["immune"] = "immune"
    """Which search."""
    population: Members = 20
    """How many subsets live at once."""
    generations: Rounds | None = None
    """How many generations. The default grows with the problem."""
    clones: int = Field(20, ge=1, le=500)
    """How many clones the best subset gets. The i-th best gets this many over the square root of i."""
    hypermutation: float = Field(1.0, ge=0, le=100)
    """The mean number of changes beyond the first in a clone of the worst subset. The best one's have none."""
    replacement: Share = 0.1
    """The share of the population, worst first, that each generation replaces at random."""

    state_type = Population

    @property
    def breeding(self) -> int:
        return len(self._parents())

    def state_bytes(self, problem: SearchProblem) -> float:
        return masks_bytes(problem, self.population)

    @property
    def rounds(self) -> int:
        return self.generations or 1

    def _parents(self) -> np.ndarray:
        """The place in the population of each clone's parent."""
        places = np.arange(self.population)
        return np.repeat(places, np.ceil(self.clones / np.sqrt(places + 1)).astype(int))

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, population_round(problem, self.breeding), _DEFAULT_SWEEPS, _LEAST_ROUNDS)
        return self.model_copy(update={"generations": self.generations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        return population_round(problem, self.breeding + self.replacement * self.population).times(self.rounds)

    def start(self, evaluator: "Evaluator") -> Population:
        masks, scores = first_population(self.population, evaluator, evaluator.random())
        return Population.fittest(masks, scores, self.population, 0, evaluator)

    def step(self, state: Population, evaluator: "Evaluator") -> Population:
        random = evaluator.random(1, state.round)
        parents = self._parents()
        changes = 1 + random.poisson(self.hypermutation * parents / (self.population - 1))
        clones = mutate(state.masks[parents], changes, evaluator.space, random)
        clone_scores = evaluator.score(Moves.marked(clones))
        # Each subset gives way to its own best clone, if that is no worse.
        by_parent_and_score = np.lexsort((-clone_scores, parents))
        best_clones = by_parent_and_score[parents.searchsorted(np.arange(self.population))]
        no_worse = clone_scores[best_clones] >= state.scores
        masks = np.where(no_worse[:, None], clones[best_clones], state.masks)
        scores = np.maximum(clone_scores[best_clones], state.scores)
        new = min(round(self.replacement * self.population), self.population - 1)
        if new:
            ranked = Population.fittest(masks, scores, self.population, 0, evaluator)
            masks = ranked.masks
            scores = ranked.scores
            masks[-new:], scores[-new:] = first_population(new, evaluator, random)
        return Population.fittest(masks, scores, self.population, state.round + 1, evaluator)
