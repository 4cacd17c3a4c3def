"""Scores subsets of one size in lexicographic order, each from its grandparent's Schur complement.

A subset is a stem and two more columns. The stem is eliminated once, and the last column runs eight lanes at a time.
"""

from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import TWO_MEANS, TWO_TRACES, Layout, SchurStack, children, descend, layout_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, less_mask
from featsieve.types import Ints


@inline
def _lanes_between(first: int, stop: int) -> int:
    """A mask with the bits from `first` up to `stop` set, as far as they are lanes."""
    from_first = -1 << max(first, 0)
    from_stop = -1 << min(stop, WIDTH)
    return from_first & ~from_stop


@inline
def _next_stem(cursor: Ints, count: int) -> int:
    """Move the cursor's stem on, among `count` columns. Returns the first place that changed, or -1 at the end."""
    stem = len(cursor) - 2
    place = stem - 1
    while place >= 0 and cursor[place] == count - len(cursor) + place:
        place -= 1
    if place >= 0:
        cursor[place] += 1
        for later in range(place + 1, stem):
            cursor[later] = cursor[later - 1] + 1
    return place


@inline
def _walk(
    stack: SchurStack,
    layout: Layout,
    combination: Combination,
    forced: int,
    cursor: Ints,
    quota: int,
    threshold: float,
    found: Ints,
) -> tuple[int, int]:
    width = stack.matrices.shape[1]
    stem = len(cursor) - 2
    # Where the last two columns start from.
    first_pivot = forced + cursor[stem]
    first = forced + cursor[stem + 1]
    scored = 0
    filled = 0
    level = 0
    while True:
        while level < forced + stem:
            pivot = level if level < forced else forced + cursor[level - forced]
            descend(stack, layout, level, pivot, pivot + 1)
            level += 1
        for pivot in range(max(first_pivot, 0), width - 1):
            stop = min(width, first + quota - scored)
            for start in range(first & -WIDTH, stop, WIDTH):
                above = less_mask(threshold, children(stack, layout, combination, level, pivot, start))
                above &= _lanes_between(first - start, stop - start)
                if above:
                    for lane in range(WIDTH):
                        for place in range(stem):
                            found[filled, place] = cursor[place]
                        found[filled, stem] = pivot - forced
                        found[filled, stem + 1] = start + lane - forced
                        filled += above >> lane & 1  # Avoids a branch: the next lane overwrites one that is not above.
                    if filled + WIDTH > len(found):
                        return scored + min(start + WIDTH, stop) - first, filled
            scored += stop - first
            if scored == quota:
                return scored, filled
            first = pivot + 2
        changed = _next_stem(cursor, width - forced)
        if changed < 0:
            return scored, filled
        level = forced + changed
        first_pivot = forced + cursor[stem - 1] + 1
        first = first_pivot + 1


@kernel
def enumerate_subsets(
    stack: SchurStack, combination: Combination, forced: int, cursor: Ints, quota: int, threshold: float, found: Ints
) -> tuple[int, int]:
    """Score up to `quota` subsets from `cursor` on, writing those above `threshold` to `found` until it is full.

    The stack's first `forced` columns are in every subset, and `cursor` counts from the next. It has at least two
    entries. Returns how many subsets were scored and how many were found.
    """
    layout = layout_of(stack, combination)
    if layout == TWO_MEANS:
        return _walk(stack, TWO_MEANS, combination, forced, cursor, quota, threshold, found)
    if layout == TWO_TRACES:
        return _walk(stack, TWO_TRACES, combination, forced, cursor, quota, threshold, found)
    return _walk(stack, layout, combination, forced, cursor, quota, threshold, found)
