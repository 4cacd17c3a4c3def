"""Sums of distances between rows of different classes. Rows are sorted by class, and columns are padded by a lane."""

import math

from featsieve.compiled.arithmetic import LANE_NUMBERS, dot, fill, length_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    absolute,
    fma,
    load,
    maximum,
    minimum,
    root,
    spread,
    store,
    total,
    where_less,
)
from featsieve.types import Floats, Ints

TILE = 512
"""So many rows' distances, three times over, stay in the processor's first cache."""


@inline
def _sum_base(values: Floats, base: Ints, row: int, start: int, count: int, largest: bool, tiles: Floats) -> None:
    """The base's sums of squared gaps; or its largest gaps, and the runners-up that a removal may leave."""
    of_base = tiles[0]
    runners_up = tiles[1]
    for i in range(0, count, WIDTH):
        store(of_base, i, spread(0.0))
        store(runners_up, i, spread(0.0))
    for column in base:
        others = values[column][start:]
        own = values[column, row]
        for i in range(0, count, WIDTH):
            gaps = absolute(load(others, i) - own)
            so_far = load(of_base, i)
            if largest:
                store(runners_up, i, maximum(load(runners_up, i), minimum(so_far, gaps)))
                store(of_base, i, maximum(so_far, gaps))
            else:
                store(of_base, i, fma(gaps, gaps, so_far))


@inline
def _edited(so_far: Lanes, gaps: Lanes, runner_up: Lanes, removing: bool, largest: bool) -> Lanes:
    """The sums or maxima with one column's gaps added or removed."""
    if largest and removing:
        return where_less(absolute(gaps), so_far, so_far, runner_up)
    if largest:
        return maximum(so_far, absolute(gaps))
    if removing:
        return maximum(so_far - gaps * gaps, 0.0)
    return fma(gaps, gaps, so_far)


@kernel
def sum_distances(
    values: Floats, block: Ints, largest: bool, base: Ints, edits: Ints, drops: int, tiles: Floats, sums: Floats
) -> None:
    """Add the distances between two runs of rows. They are Euclidean, or Chebyshev's if `largest`, in which case a
    move may remove only one column."""
    of_base = tiles[0]
    runners_up = tiles[1]
    edited = tiles[2]
    first, stop, other_first, other_stop = block
    for start in range(other_first, other_stop, TILE):
        count = min(TILE, other_stop - start)
        for row in range(first, stop):
            _sum_base(values, base, row, start, count, largest, tiles)
            for move in range(len(edits)):
                source = of_base
                for place, column in enumerate(edits[move]):
                    if column < 0:
                        continue
                    others = values[column][start:]
                    own = values[column, row]
                    for i in range(0, count, WIDTH):
                        gaps = load(others, i) - own
                        store(edited, i, _edited(load(source, i), gaps, load(runners_up, i), place < drops, largest))
                    source = edited
                running = spread(0.0)
                for i in range(0, count, WIDTH):
                    distances = load(source, i) if largest else root(load(source, i))
                    running += where_less(load(LANE_NUMBERS, 0), count - i, distances, 0.0)  # Not the padding.
                sums[move] += total(running)


@kernel
def sum_cosines(values: Floats, bounds: Ints, subsets: Ints, inverse_norms: Floats, sums: Floats) -> None:
    """The sum over pairs of rows of unit vectors' products is the product of the classes' sums of unit vectors."""
    rows = bounds[-1]
    for move in range(len(subsets)):
        fill(inverse_norms, 0.0, rows)
        columns = subsets[move][: length_of(subsets[move])]
        for column in columns:
            for i in range(0, rows, WIDTH):
                cells = load(values[column], i)
                store(inverse_norms, i, fma(cells, cells, load(inverse_norms, i)))
        for i in range(rows):
            inverse_norms[i] = 1 / math.sqrt(inverse_norms[i]) if inverse_norms[i] else 0.0
        for column in columns:
            earlier = 0.0
            for group in range(len(bounds) - 1):
                start = bounds[group]
                own = dot(values[column][start:], inverse_norms[start:], bounds[group + 1] - start)
                sums[move] += own * earlier
                earlier += own
