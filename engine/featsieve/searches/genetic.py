from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.random import Generator

from featsieve.moves import Moves, Subset
from featsieve.problem import Effort, Problem
from featsieve.searches.stochastic import (
    Evolving,
    Members,
    Population,
    Rounds,
    Share,
    default_rounds,
    first_population,
    mutate,
    pick,
    population_round,
)

if TYPE_CHECKING:
    from featsieve.evaluator import Evaluator

_TRIED_ADDITIONS = 200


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
    def rounds(self) -> int:
        return self.generations or 1

    def _generation(self, problem: Problem) -> Effort:
        size = problem.typical_size
        tried = (min(problem.space.count - size, _TRIED_ADDITIONS) + size + 1) / 2
        improving = problem.batches(size, 2 * self.local_search * self.population, tried)
        return Effort.of([population_round(problem, self.population), improving])

    def resolve(self, problem: Problem) -> Self:
        default = default_rounds(problem, self._generation(problem), 200, 2)
        return self.model_copy(update={"generations": self.generations or default})

    def estimate(self, problem: Problem) -> Effort:
        return self._generation(problem).times(self.rounds)

    def start(self, evaluator: "Evaluator") -> Population:
        masks, levels = first_population(self.population, evaluator, evaluator.random())
        return Population.fittest(masks, levels, self.population, 0, evaluator)

    def step(self, state: Population, evaluator: "Evaluator") -> Population:
        random, space, count = evaluator.random(1, state.round), evaluator.space, self.population
        # The population is best first, so the lower of two places wins a tournament.
        mothers, fathers = state.masks[random.integers(count, size=(2, count, 2)).min(axis=2)]
        fathers = np.where(random.random((count, 1)) < self.crossover_rate, fathers, mothers)
        # A child has what both parents have, and fills up to its mother's size from what either has.
        children = pick(random.random(mothers.shape) + mothers + fathers, mothers.sum(axis=1), space)
        children = mutate(
            children, (random.random(count) < self.mutation_rate) * random.geometric(0.6, count), space, random
        )
        levels = evaluator.score(Moves.marked(children))
        for child in np.flatnonzero(random.random(count) < self.local_search):
            subset, level = _improved(tuple(children[child].nonzero()[0].tolist()), levels[child], evaluator, random)
            children[child], levels[child] = False, level
            children[child, list(subset)] = True
        everyone = np.concatenate([children, state.masks]), np.concatenate([levels, state.levels])
        return Population.fittest(*everyone, count, state.round + 1, evaluator)


def _improved(subset: Subset, level: float, evaluator: "Evaluator", random: Generator) -> tuple[Subset, float]:
    """The best allowed subset met on adding the best unit and then removing the worst, as Oh, Lee and Moon do."""
    space, best, reached = evaluator.space, (subset, level), subset
    for adding in (True, False):
        if adding:
            moves = Moves.adding(reached, random.permutation(space.outside(reached))[:_TRIED_ADDITIONS])
        else:
            units = np.array(reached if len(reached) > space.smallest else (), np.int64)
            moves = Moves.removing(reached, units[space.costs[units].sum() - space.costs[units] <= space.allowance])
        if moves.total:
            levels = evaluator.score(moves)
            reached, level = moves.subset(int(levels.argmax())), levels.max()
            allowed = space.low <= len(reached) <= space.high and space.costs[list(reached)].sum() <= space.allowance
            if allowed and level >= best[1]:
                best = reached, level
    return best
