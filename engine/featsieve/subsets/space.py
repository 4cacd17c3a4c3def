"""The subsets that a spec allows.

A unit is what a search adds or removes: one feature, or a feature group. Searches see only the free units, numbered
from 0 with the cheapest first, and sizes that count only those. The evaluator adds the included units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsieve.subsets.moves import Subset
from featsieve.types import Bools, Floats, Ints

_COST_BINS = 400
_COUNTABLE_CELLS = 50_000
HUGE = 1e300


@dataclass(frozen=True, eq=False)
class Space:
    names: list[str]
    members: list[tuple[int, ...]]
    """Each unit's features: the free units, and then the included ones."""
    count: int
    """How many units are free."""
    low: int
    high: int
    costs: Floats
    """Each free unit's cost, ascending. A last entry of 0 is what the padding in a `Moves` indexes."""
    allowance: float
    """What the free units may cost together. Infinite where costs rule nothing out."""
    relevance: Floats
    """Each free unit's own ANOVA F, with the same last entry."""
    least_is_given: bool = True
    """False where `low` only stands for "any size", so that a search that finds nothing may say so."""

    @property
    def included(self) -> int:
        return len(self.members) - self.count

    @property
    def smallest(self) -> int:
        """The smallest size that can be scored at all."""
        return 0 if self.included else 1

    @property
    def has_one_subset(self) -> bool:
        return self.low == self.high and self.low in (0, self.count)

    @property
    def priced(self) -> bool:
        return self.allowance < math.inf

    @cached_property
    def _features_and_units(self) -> tuple[Ints, Ints]:
        free = self.members[: self.count]
        features = np.array([feature for members in free for feature in members], np.int64)
        return features, np.repeat(np.arange(self.count), [len(members) for members in free])

    def relevance_of(self, feature_relevance: Floats) -> Floats:
        """Each free unit's sum."""
        features, units = self._features_and_units
        return np.bincount(units, feature_relevance[features], self.count).astype(float)

    def ranked(self, feature_relevance: Floats) -> "Space":
        """Units of equal cost put in order of relevance, so that no search depends on the order of the columns."""
        relevance = self.relevance_of(feature_relevance)
        order = np.lexsort((-relevance, self.costs[:-1]))
        units = [*order.tolist(), *range(self.count, len(self.members))]
        names, members = [self.names[unit] for unit in units], [self.members[unit] for unit in units]
        return replace(self, names=names, members=members, relevance=np.append(relevance[order], 0.0))

    def most_relevant(self, count: int) -> Ints:
        return np.argsort(-self.relevance[:-1], kind="stable")[:count]

    def features(self, subset: Subset) -> tuple[int, ...]:
        units = (*subset, *range(self.count, len(self.members)))
        return tuple(sorted(feature for unit in units for feature in self.members[unit]))

    def outside(self, subset: Sequence[int] | Ints) -> Ints:
        absent: Bools = np.ones(self.count, bool)
        absent[np.array(subset, np.int64)] = False
        return absent.nonzero()[0]

    def addable(self, subset: Sequence[int] | Ints) -> Ints:
        """The units that can join, leaving enough to pay for reaching the least size."""
        outside = self.outside(subset)
        if not self.priced or not len(outside):
            return outside
        costs, more = self.costs[outside], max(self.low - len(subset) - 1, 0)
        committed = self.costs[np.array(subset, np.int64)].sum() + costs[:more].sum()
        return outside.compress(committed + np.maximum(costs, costs[more]) <= self.allowance)

    def removable(self, subset: Subset) -> Ints:
        """The units that can leave, with an affordable subset of the least size still among the rest."""
        units = np.array(subset if len(subset) > self.smallest else (), np.int64)
        if not self.priced or len(units) <= self.low:
            return units
        costs = self.costs[units]
        return units.compress(costs[: self.low + 1].sum() - np.minimum(costs, costs[self.low]) <= self.allowance)

    def fill(self, preferred: Ints, size: int) -> Subset:
        """The first `size` of all the units in this order that can be afforded, or as many as can."""
        if not self.priced:
            return tuple(sorted(preferred[:size].tolist()))
        places, chosen = np.argsort(preferred), list[int]()
        while len(chosen) < size and len(addable := self.addable(chosen)):
            chosen.append(int(addable[places[addable].argmin()]))
        return tuple(sorted(chosen))

    @cached_property
    def subsets_by_size(self) -> Floats:
        """How many subsets are allowed at each size from `low` on; roughly, under costs."""
        if self.priced and self.count * self.high <= _COUNTABLE_CELLS:
            return self._affordable_by_size()[self.low :]
        sizes = np.arange(1, self.high + 1)
        logarithms = np.append(0.0, np.log((self.count + 1 - sizes) / sizes).cumsum())[self.low :]
        counts: Floats = np.round(np.exp(np.minimum(logarithms, math.log(HUGE / 1e10))))
        return counts

    def _affordable_by_size(self) -> Floats:
        ways = np.zeros((self.high + 1, _COST_BINS + 1))
        ways[0, 0] = 1
        for bins in np.floor(self.costs[:-1] / max(self.allowance, 1e-300) * _COST_BINS).astype(int):
            ways[1:, bins:] = np.minimum(ways[1:, bins:] + ways[:-1, : _COST_BINS + 1 - bins], HUGE / 1e10)
        counts: Floats = ways.sum(axis=1)
        return counts


def usual_sizes(most: int) -> list[int]:
    """Each size up to 6, then three for each doubling, and `most` itself: enough to draw a curve, or to choose."""
    sizes = [1, 2, 3, 4, 5, 6, *(step << power for power in range(1, most.bit_length()) for step in (4, 5, 6))]
    return [size for size in sizes if size < most] + [most]
