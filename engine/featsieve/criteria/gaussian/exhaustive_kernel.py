"""Scores subsets of one size in lexicographic order, each from its parent's Schur complement."""

from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import Tree, children, descend
from featsieve.compiled.jit import kernel
from featsieve.compiled.lanes import WIDTH, less_mask
from featsieve.types import Ints


@kernel
def enumerate_subsets(
    tree: Tree, combination: Combination, forced: int, count: int, cursor: Ints, quota: int, floor: float, found: Ints
) -> tuple[int, int]:
    """Score up to `quota` subsets from `cursor` on, writing those above `floor` to `found` until that is nearly full.

    The tree's first `forced` columns are in every subset, and `count` more follow. Returns how many subsets were scored
    and how many were found.
    """
    last = len(cursor) - 1
    scored, filled = 0, 0
    level = 0
    while True:
        while level < forced + last:
            pivot = level if level < forced else forced + cursor[level - forced]
            descend(tree, combination.link, level, pivot, pivot + 1)
            level += 1
        first = forced + cursor[last]
        stop = min(forced + count, first + quota - scored)
        for start in range(first & -WIDTH, stop, WIDTH):
            above = less_mask(floor, children(tree, combination, level, start))
            if above:
                for column in range(max(start, first), min(start + WIDTH, stop)):
                    if above >> (column - start) & 1:
                        for place in range(last):
                            found[filled, place] = cursor[place]
                        found[filled, last] = column - forced
                        filled += 1
                if filled + WIDTH > len(found):
                    return scored + min(start + WIDTH, stop) - first, filled
        scored += stop - first
        place = last - 1
        while place >= 0 and cursor[place] == count - 1 - (last - place):
            place -= 1
        if scored == quota or place < 0:
            return scored, filled
        cursor[place] += 1
        for later in range(place + 1, last + 1):
            cursor[later] = cursor[later - 1] + 1
        level = forced + place
