"""The allowed sizes' subsets numbered in one sequence: by size, and then in lexicographic order.

This is the combinatorial number system (Knuth, The Art of Computer Programming, 7.2.1.3).
"""

import bisect
import math
from functools import lru_cache

import numpy as np

from featsieve.types import Ints


class Numbering:
    """Of the subsets of `count` units, with sizes from `low` to `high`."""

    def __init__(self, count: int, low: int, high: int) -> None:
        self._count = count
        self._low = low
        self._firsts = [0]
        ways = math.comb(count, low)
        for size in range(low, high + 1):
            self._firsts.append(self._firsts[-1] + ways)
            ways = ways * (count - size) // (size + 1)
        self.total = self._firsts[-1]

    def end_of_size(self, size: int) -> int:
        """The number after the last subset of this size."""
        return self._firsts[size - self._low + 1]

    def subset(self, number: int) -> Ints:
        place = bisect.bisect_right(self._firsts, number) - 1
        size = self._low + place
        rank = number - self._firsts[place]
        members: list[int] = []
        unit = 0
        # How many of the subsets that are left have this unit next. They come before those that do not.
        with_unit = math.comb(self._count - 1, size - 1) if size else 0
        while size:
            rest = self._count - unit - 1
            if rank < with_unit:
                members.append(unit)
                size -= 1
                with_unit = with_unit * size // max(rest, 1)
            else:
                rank -= with_unit
                with_unit = with_unit * (rest - size + 1) // rest
            unit += 1
        return np.array(members, np.int64)

    def number(self, subset: Ints) -> int:
        size = len(subset)
        later = sum(math.comb(self._count - 1 - unit, size - place) for place, unit in enumerate(subset.tolist()))
        return self.end_of_size(size) - 1 - later


numbering = lru_cache(8)(Numbering)
