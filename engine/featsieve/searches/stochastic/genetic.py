"""A genetic algorithm (Siedlecki and Sklansky 1989), with the local search of Oh, Lee and Moon (2004)."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.random import Generator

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
    pick,
    population_round,
)
from featsieve.subsets.moves import Moves, Subset
from featsieve.subsets.space import Space
from featsieve.types import Bools

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

# The default effort, in sweeps of a subset's neighbours.
_DEFAULT_SWEEPS = 200
_LEAST_ROUNDS = 2
_TRIED_ADDITIONS = 200
"""The local search tries a sample of so many, so that a generation on a wide table stays short."""
_ONE_CHANGE_CHANCE = 0.6
"""That a mutation stops after each change."""


class Genetic(Evolving):
    """A genetic algorithm: tournament selection, crossover and mutation that keep a subset's size, local improvement
    of offspring, and survival of the fittest distinct subsets."""

    name: Literal["genetic"] = "genetic"
    """Which search."""
    population: Members = 60
    """How many subsets live at once, and how many offspring each generation has."""
    generations: Rounds | None = None
    """How many generations. The default grows with the problem."""
    crossover_rate: Share = 0.9
    """The chance that a child has two parents."""
    mutation_rate: Share = 0.6
    """The chance that a child is mutated."""
    local_search: Share = 0.3
    """The share of offspring that are improved, by adding their best missing feature and dropping their least useful.
    0 or `false` gives the plain algorithm."""

    state_type = Population

    @property
    def breeding(self) -> int:
        return self.population

    def state_bytes(self, problem: SearchProblem) -> float:
        return masks_bytes(problem, self.population)

    @property
    def rounds(self) -> int:
        return self.generations or 1

    def _generation(self, problem: SearchProblem) -> Effort:
        size = problem.typical_size
        # An improvement is two batches, of additions and of removals. This is their mean length.
        tried = (min(problem.space.count - size, _TRIED_ADDITIONS) + size + 1) / 2
        improving = problem.batches(size, 2 * self.local_search * self.population, tried)
        return Effort.of([population_round(problem, self.population), improving])

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, self._generation(problem), _DEFAULT_SWEEPS, _LEAST_ROUNDS)
        return self.model_copy(update={"generations": self.generations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        return self._generation(problem).times(self.rounds)

    def start(self, evaluator: "Evaluator") -> Population:
        masks, scores = first_population(self.population, evaluator, evaluator.random())
        return Population.fittest(masks, scores, self.population, 0, evaluator)

    def step(self, state: Population, evaluator: "Evaluator") -> Population:
        random = evaluator.random(1, state.round)
        children = self._breed(state.masks, evaluator.space, random)
        scores = evaluator.score(Moves.marked(children))
        for child in np.flatnonzero(random.random(self.population) < self.local_search):
            subset = tuple(np.flatnonzero(children[child]).tolist())
            subset, scores[child] = _improved(subset, scores[child], evaluator, random)
            children[child] = False
            children[child, list(subset)] = True
        masks = np.concatenate([children, state.masks])
        scores = np.concatenate([scores, state.scores])
        return Population.fittest(masks, scores, self.population, state.round + 1, evaluator)

    def _breed(self, masks: Bools, space: Space, random: Generator) -> Bools:
        count = self.population
        # The population is best first, so the lower of two places wins a tournament.
        mothers, fathers = masks[random.integers(count, size=(2, count, 2)).min(axis=2)]
        crossed = random.random((count, 1)) < self.crossover_rate
        fathers = np.where(crossed, fathers, mothers)
        # A child has what both parents have, and fills up to its mother's size from what either has.
        priorities = random.random(mothers.shape) + mothers.astype(float) + fathers.astype(float)
        children = pick(priorities, mothers.sum(axis=1), space)
        mutated = random.random(count) < self.mutation_rate
        changes = np.where(mutated, random.geometric(_ONE_CHANGE_CHANCE, count), 0)
        return mutate(children, changes, space, random)


def _improved(subset: Subset, score: float, evaluator: "Evaluator", random: Generator) -> tuple[Subset, float]:
    """The best allowed subset met on adding the best unit and then removing the worst, and its score."""
    space = evaluator.space
    best = subset
    best_score = score
    for adding in (True, False):
        moves = _additions(subset, space, random) if adding else _removals(subset, space)
        if not moves.total:
            continue
        scores = evaluator.score(moves)
        subset = moves.subset(int(scores.argmax()))
        allowed = space.low <= len(subset) <= space.high and space.costs[list(subset)].sum() <= space.allowance
        if allowed and scores.max() >= best_score:
            best = subset
            best_score = scores.max()
    return best, best_score


def _additions(subset: Subset, space: Space, random: Generator) -> Moves:
    return Moves.adding(subset, random.permutation(space.outside(subset))[:_TRIED_ADDITIONS])


def _removals(subset: Subset, space: Space) -> Moves:
    """Those that leave something to score, and that can be afforded."""
    units = np.array(subset if len(subset) > space.smallest else (), np.int64)
    costs = space.costs[units]
    return Moves.removing(subset, units[costs.sum() - costs <= space.allowance])
