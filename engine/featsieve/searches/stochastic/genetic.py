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

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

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
    def breeding(self) -> int:
        return self.population

    def state_bytes(self, problem: SearchProblem) -> float:
        return masks_bytes(problem, self.population)

    @property
    def rounds(self) -> int:
        return self.generations or 1

    def _generation(self, problem: SearchProblem) -> Effort:
        size = problem.typical_size
        tried = (min(problem.space.count - size, _TRIED_ADDITIONS) + size + 1) / 2
        improving = problem.batches(size, 2 * self.local_search * self.population, tried)
        return Effort.of([population_round(problem, self.population), improving])

    def resolve(self, problem: SearchProblem) -> Self:
        default = default_rounds(problem, self._generation(problem), 200, 2)
        return self.model_copy(update={"generations": self.generations or default})

    def estimate(self, problem: SearchProblem) -> Effort:
        return self._generation(problem).times(self.rounds)

    def start(self, evaluator: "Evaluator") -> Population:
        masks, scores = first_population(self.population, evaluator, evaluator.random())
        return Population.fittest(masks, scores, self.population, 0, evaluator)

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
        scores = evaluator.score(Moves.marked(children))
        for child in np.flatnonzero(random.random(count) < self.local_search):
            subset, score = _improved(tuple(children[child].nonzero()[0].tolist()), scores[child], evaluator, random)
            children[child], scores[child] = False, score
            children[child, list(subset)] = True
        everyone = np.concatenate([children, state.masks]), np.concatenate([scores, state.scores])
        return Population.fittest(*everyone, count, state.round + 1, evaluator)


def _improved(subset: Subset, score: float, evaluator: "Evaluator", random: Generator) -> tuple[Subset, float]:
    """The best allowed subset met on adding the best unit and then removing the worst, as Oh, Lee and Moon do."""
    space, best, reached = evaluator.space, (subset, score), subset
    for adding in (True, False):
        if adding:
            moves = Moves.adding(reached, random.permutation(space.outside(reached))[:_TRIED_ADDITIONS])
        else:
            units = np.array(reached if len(reached) > space.smallest else (), np.int64)
            moves = Moves.removing(reached, units[space.costs[units].sum() - space.costs[units] <= space.allowance])
        if moves.total:
            scores = evaluator.score(moves)
            reached, score = moves.subset(int(scores.argmax())), scores.max()
            allowed = space.low <= len(reached) <= space.high and space.costs[list(reached)].sum() <= space.allowance
            if allowed and score >= best[1]:
                best = reached, score
    return best
