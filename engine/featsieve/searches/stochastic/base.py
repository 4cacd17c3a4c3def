"""The default effort, sampling and repair that the stochastic searches share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from featsieve.costs import searches as costs
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import Search, Stage
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.subsets.moves import Moves
from featsieve.subsets.space import Space
from featsieve.types import Array, Bools, Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

Evaluations = Annotated[int, Field(ge=1, le=10**15)]
Members = Annotated[int, Field(ge=2, le=2000)]
Rounds = Annotated[int, Field(ge=1, le=10**9)]
Share = Annotated[float, Field(ge=0, le=1)]

_DEFAULT_SECONDS = 10.0
"""Of one core, by the cost model."""
_MOST_VISITS = 20
"""So many evaluations for each subset that there is are all but sure to have found the best."""
_FIRST_SIZES = 40
"""A population starts within this many sizes of the least, since few of thousands of features are ever wanted."""


class Stochastic(Search):
    """A search that draws subsets at random, unless there is only one."""

    def stages(self, problem: SearchProblem) -> list[Stage]:
        return [Stage.of(Exhaustive() if problem.space.has_one_subset else self, problem)]


def default_rounds(problem: SearchProblem, one_round: Effort, sweeps: float, least: int) -> int:
    """Enough rounds to score a subset's neighbours `sweeps` times over, unless that would take too long."""
    wanted = min(sweeps * problem.neighbours, _MOST_VISITS * float(problem.space.subsets_by_size.sum()))
    rounds = min(wanted / one_round.evaluations, _DEFAULT_SECONDS / one_round.seconds)
    return max(int(rounds), least)


def _largest_size(space: Space) -> int:
    """The size that a population is not expected to grow beyond."""
    return min(space.high, space.low + 2 * _FIRST_SIZES)


def population_round(problem: SearchProblem, members: float) -> Effort:
    """Breeding and scoring one generation."""
    scoring = problem.batches(problem.typical_size, 1, members, fresh=True)
    breeding = costs.BREEDING_SECONDS + members * problem.space.count * costs.BREEDING_CELL_SECONDS
    return Effort(members, scoring.seconds + breeding, _largest_size(problem.space))


def masks_bytes(problem: SearchProblem, members: int) -> float:
    """What so many subsets take in a checkpoint."""
    return members * costs.mask_bytes(problem.space.count, _largest_size(problem.space))


@dataclass(frozen=True)
class Population:
    """Subsets with their scores, and the round that they are of."""

    masks: Array
    """Members x units, best first."""
    scores: Array
    round: int

    @staticmethod
    def fittest(masks: Bools, scores: Floats, count: int, round: int, evaluator: "Evaluator") -> "Population":
        """The best `count`, with repeats of a subset ranked after all that are distinct."""
        order = evaluator.order(masks, scores)
        repeats = np.append(False, (masks[order[1:]] == masks[order[:-1]]).all(axis=1))
        kept = order[np.argsort(repeats, kind="stable")[:count]]
        return Population(masks[kept], scores[kept], round)


class Evolving(Stochastic):
    """A search whose state counts rounds."""

    @property
    @abstractmethod
    def rounds(self) -> int: ...

    @property
    @abstractmethod
    def breeding(self) -> int:
        """How many subsets a round makes at once."""

    def working_bytes(self, problem: SearchProblem) -> float:
        return costs.BREEDING_CELL_BYTES * self.breeding * problem.space.count

    def finished(self, state: Any) -> bool:
        return bool(state.round >= self.rounds)


def first_population(count: int, evaluator: "Evaluator", random: Generator) -> tuple[Bools, Floats]:
    """So many random subsets, and their scores."""
    masks = sample(count, evaluator.space, random)
    return masks, evaluator.score(Moves.marked(masks))


def sample(count: int, space: Space, random: Generator, every_size: bool = False) -> Bools:
    """Subsets drawn uniformly, each at a size drawn uniformly."""
    high = space.high if every_size else min(space.high, space.low + _FIRST_SIZES)
    priorities = random.random((count, space.count))
    sizes = random.integers(space.low, high + 1, count)
    return pick(priorities, sizes, space)


def pick(priorities: Floats, sizes: Ints, space: Space) -> Bools:
    """For each row, its units of highest priority: as many as its size, brought within the constraints."""
    sizes = sizes.clip(space.low, space.high)
    most = max(int(sizes.max()), 1)
    rows = np.arange(len(sizes))[:, None]
    leading = np.argpartition(-priorities, most - 1, axis=1)[:, :most]
    leading = leading[rows, np.argsort(-priorities[rows, leading], axis=1)]
    masks = np.zeros(priorities.shape, bool)
    masks[rows, leading] = np.arange(most) < sizes[:, None]
    if space.priced:
        for row in np.flatnonzero(masks @ space.costs[:-1] > space.allowance):
            affordable = space.fill(np.argsort(-priorities[row]), sizes[row])
            masks[row] = False
            masks[row, list(affordable)] = True
    return masks


def mutate(masks: Bools, changes: Ints, space: Space, random: Generator) -> Bools:
    """Each subset after so many random changes: swaps and, where its size may vary, additions and removals."""
    sizes = masks.sum(axis=1)
    drift = random.binomial(2 * changes, 0.5) - changes
    new_sizes = (sizes + drift).clip(space.low, space.high)
    leaving = np.minimum(changes - np.maximum(new_sizes - sizes, 0), sizes)
    # Every unit gets a random priority. Members that stay are put above all others, and those that leave below.
    noise = random.random(masks.shape)
    rows, units = masks.nonzero()
    by_noise = np.lexsort((noise[rows, units], rows))
    places = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    noise[rows, units[by_noise]] += np.where(places < leaving[rows], -1, 1)
    return pick(noise, new_sizes, space)
