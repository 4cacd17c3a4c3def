"""The subsets that a spec allows.

A unit is what a search adds or removes: one feature, or a feature group. Searches see only the free units, numbered
from 0 with the cheapest first, and sizes that count only those. The evaluator adds the included units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from featsieve.subsets.moves import NOTHING, Subset
from featsieve.types import Bools, Floats, Ints

_COST_BINS = 400
"""To count the affordable subsets, costs are rounded down to so many parts of the allowance."""
_COUNTABLE_CELLS = 50_000
"""Units times sizes, beyond which counting them would hold up a plan."""
HUGE = 1e300
"""Stands for any greater count or time. It is finite, so that it can be written as JSON."""
_MOST_SUBSETS = HUGE / 1e10
"""Of one size, so that the sum over the sizes is still finite."""


@dataclass(frozen=True, eq=False)
class Space:
    """The units, and the sizes and costs that a subset of them may have."""

    names: list[str]
    members: list[tuple[int, ...]]
    """Each unit's features: the free units, and then the included ones."""
    count: int
    """How many units are free."""
    low: int
    """The least size, as the next is the greatest."""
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
        """How many units are in every subset."""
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
        """Whether costs rule any subset out."""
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
        names = [self.names[unit] for unit in units]
        members = [self.members[unit] for unit in units]
        return replace(self, names=names, members=members, relevance=np.append(relevance[order], 0.0))

    def most_relevant(self, count: int) -> Ints:
        return np.argsort(-self.relevance[:-1], kind="stable")[:count]

    def features(self, subset: Subset) -> tuple[int, ...]:
        """Those of these free units and of the included ones, ascending."""
        chosen = [self.members[unit] for unit in subset]
        return tuple(sorted(chain(*chosen, *self.members[self.count :])))

    def outside(self, subset: Sequence[int] | Ints) -> Ints:
        """The free units that are not in the subset."""
        absent: Bools = np.ones(self.count, bool)
        absent[np.array(subset, np.int64)] = False
        return absent.nonzero()[0]

    def addable(self, subset: Sequence[int] | Ints) -> Ints:
        """The units that can join, leaving enough to pay for reaching the least size."""
        outside = self.outside(subset)
        if not self.priced or not len(outside):
            return outside
        # The least size needs `more` units besides the one that joins, and the cheapest are the first.
        costs = self.costs[outside]
        more = max(self.low - len(subset) - 1, 0)
        committed = self.costs[np.array(subset, np.int64)].sum() + costs[:more].sum()
        return outside.compress(committed + np.maximum(costs, costs[more]) <= self.allowance)

    def removable(self, subset: Subset) -> Ints:
        """The units that can leave, with an affordable subset of the least size still among the rest."""
        if len(subset) <= self.smallest:
            return NOTHING
        units = np.array(subset, np.int64)
        if not self.priced or len(units) <= self.low:
            return units
        costs = self.costs[units]
        cheapest_left = costs[: self.low + 1].sum() - np.minimum(costs, costs[self.low])
        return units.compress(cheapest_left <= self.allowance)

    def fill(self, preferred: Ints, size: int) -> Subset:
        """The first `size` of all the units in this order that can be afforded, or as many as can."""
        if not self.priced:
            return tuple(sorted(preferred[:size].tolist()))
        places = np.argsort(preferred)
        chosen: list[int] = []
        while len(chosen) < size:
            addable = self.addable(chosen)
            if not len(addable):
                break
            chosen.append(int(addable[places[addable].argmin()]))
        return tuple(sorted(chosen))

    @cached_property
    def subsets_by_size(self) -> Floats:
        """How many subsets are allowed at each size from `low` on; roughly, under costs."""
        if self.priced and self.count * self.high <= _COUNTABLE_CELLS:
            return self._affordable_by_size()[self.low :]
        sizes = np.arange(1, self.high + 1)
        logarithms = np.append(0.0, np.log((self.count + 1 - sizes) / sizes).cumsum())[self.low :]
        counts: Floats = np.round(np.exp(np.minimum(logarithms, math.log(_MOST_SUBSETS))))
        return counts

    def _affordable_by_size(self) -> Floats:
        """By the knapsack recurrence: the ways to reach each size at each cost, one unit after another."""
        ways = np.zeros((self.high + 1, _COST_BINS + 1))
        ways[0, 0] = 1
        for bins in np.floor(self.costs[:-1] / max(self.allowance, 1 / HUGE) * _COST_BINS).astype(int):
            ways[1:, bins:] = np.minimum(ways[1:, bins:] + ways[:-1, : _COST_BINS + 1 - bins], _MOST_SUBSETS)
        counts: Floats = ways.sum(axis=1)
        return counts


def usual_sizes(most: int) -> list[int]:
    """Each size up to 6, then three for each doubling, and `most` itself: enough to draw a curve, or to choose."""
    sizes = [1, 2, 3]
    for power in range(most.bit_length()):
        sizes += [step * 2**power for step in (4, 5, 6)]
    return [size for size in sizes if size < most] + [most]
