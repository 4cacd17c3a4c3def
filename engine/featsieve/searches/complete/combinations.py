"""The allowed sizes' subsets numbered in one sequence: by size, and then in lexicographic order."""

import bisect
import math
from functools import lru_cache

import numpy as np

from featsieve.types import Ints


class Numbering:
    def __init__(self, count: int, low: int, high: int) -> None:
        self._count, self._low = count, low
        self._firsts, ways = [0], math.comb(count, low)
        for size in range(low, high + 1):
            self._firsts.append(self._firsts[-1] + ways)
            ways = ways * (count - size) // (size + 1)
        self.total = self._firsts[-1]

    def end_of_size(self, size: int) -> int:
        return self._firsts[size - self._low + 1]

    def subset(self, number: int) -> Ints:
        place = bisect.bisect_right(self._firsts, number) - 1
        size, rank, members = self._low + place, number - self._firsts[place], list[int]()
        unit, with_unit = 0, math.comb(self._count - 1, size - 1) if size else 0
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
