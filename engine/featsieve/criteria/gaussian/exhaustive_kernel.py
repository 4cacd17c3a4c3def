"""Scores subsets of one size in lexicographic order, each from its grandparent's Schur complement."""

from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import TWO_MEANS, TWO_TRACES, Layout, Tree, children, descend, layout_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, less_mask
from featsieve.types import Ints


@inline
def _walk(
    tree: Tree,
    layout: Layout,
    combination: Combination,
    forced: int,
    cursor: Ints,
    quota: int,
    threshold: float,
    found: Ints,
) -> tuple[int, int]:
    width, stem = tree.matrices.shape[1], len(cursor) - 2
    scored, filled, level = 0, 0, 0
    first_pivot, first = forced + cursor[stem], forced + cursor[stem + 1]
    while True:
        while level < forced + stem:
            pivot = level if level < forced else forced + cursor[level - forced]
            descend(tree, layout, level, pivot, pivot + 1)
            level += 1
        for pivot in range(max(first_pivot, 0), width - 1):
            stop = min(width, first + quota - scored)
            for start in range(first & -WIDTH, stop, WIDTH):
                above = less_mask(threshold, children(tree, layout, combination, level, pivot, start))
                above &= -1 << max(first - start, 0) & ~(-1 << min(stop - start, WIDTH))
                if above:
                    for lane in range(WIDTH):
                        for place in range(stem):
                            found[filled, place] = cursor[place]
                        found[filled, stem], found[filled, stem + 1] = pivot - forced, start + lane - forced
                        filled += above >> lane & 1
                    if filled + WIDTH > len(found):
                        return scored + min(start + WIDTH, stop) - first, filled
            scored += stop - first
            if scored == quota:
                return scored, filled
            first = pivot + 2
        place = stem - 1
        while place >= 0 and forced + cursor[place] == width - len(cursor) + place:
            place -= 1
        if place < 0:
            return scored, filled
        cursor[place] += 1
        for later in range(place + 1, stem):
            cursor[later] = cursor[later - 1] + 1
        level, first_pivot = forced + place, forced + cursor[stem - 1] + 1
        first = first_pivot + 1


@kernel
def enumerate_subsets(
    tree: Tree, combination: Combination, forced: int, cursor: Ints, quota: int, threshold: float, found: Ints
) -> tuple[int, int]:
    """Score up to `quota` subsets from `cursor` on, writing those above `threshold` to `found` until it is full.

    The tree's first `forced` columns are in every subset, and `cursor` counts from the next. It has at least two
    entries. Returns how many subsets were scored and how many were found.
    """
    layout = layout_of(tree, combination)
    if layout == TWO_MEANS:
        return _walk(tree, TWO_MEANS, combination, forced, cursor, quota, threshold, found)
    if layout == TWO_TRACES:
        return _walk(tree, TWO_TRACES, combination, forced, cursor, quota, threshold, found)
    return _walk(tree, layout, combination, forced, cursor, quota, threshold, found)
