"""Lists subsets of one size in lexicographic order, skipping whole runs that cost too much."""

from featsieve.compiled.jit import inline, kernel
from featsieve.types import Floats, Ints


@inline
def _carry(cursor: Ints, place: int, count: int) -> bool:
    """Move to the first subset that differs at or before `place`. False if there is none."""
    while place >= 0 and cursor[place] == count - len(cursor) + place:
        place -= 1
    if place >= 0:
        cursor[place] += 1
        for later in range(place + 1, len(cursor)):
            cursor[later] = cursor[later - 1] + 1
    return place >= 0


@inline
def _comes_after(subset: Ints, other: Ints) -> bool:
    for place in range(len(subset)):
        if subset[place] != other[place]:
            return bool(subset[place] > other[place])
    return False


@kernel
def list_subsets(cursor: Ints, last: Ints, costs: Floats, allowance: float, subsets: Ints) -> tuple[int, bool]:
    """Fill `subsets` from `cursor` to `last`, leaving `cursor` at the next. Returns the count, and whether any remain.

    Costs ascend, so where a subset costs too much, so do all later ones that differ only within its final run.
    """
    size = len(cursor)
    filled = 0
    while True:
        if _comes_after(cursor, last):
            return filled, False
        cost = 0.0
        for unit in cursor:
            cost += costs[unit]
        place = size - 1
        if cost > allowance:
            while place > 0 and cursor[place] == cursor[place - 1] + 1:
                place -= 1
            place -= 1
        elif filled == len(subsets):
            return filled, True
        else:
            for each in range(size):
                subsets[filled, each] = cursor[each]
            filled += 1
        if not _carry(cursor, place, len(costs)):
            return filled, False
