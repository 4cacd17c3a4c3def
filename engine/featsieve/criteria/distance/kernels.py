"""Sums of distances between rows of different classes. Rows are sorted by class, and columns are padded by a lane."""

import math

from featsieve.compiled.arithmetic import LANE_NUMBERS, dot, fill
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


@inline
def _seat(values: Floats, base: Ints, row: int, start: int, count: int, largest: bool, tiles: Floats) -> None:
    """The base's sums of squared gaps; or its largest gaps, and the runners-up that a removal may leave."""
    seated, runners_up = tiles[0], tiles[1]
    for i in range(0, count, WIDTH):
        store(seated, i, spread(0.0))
        store(runners_up, i, spread(0.0))
    for column in base:
        others, own = values[column][start:], values[column, row]
        for i in range(0, count, WIDTH):
            gaps, so_far = absolute(load(others, i) - own), load(seated, i)
            if largest:
                store(runners_up, i, maximum(load(runners_up, i), minimum(so_far, gaps)))
            store(seated, i, maximum(so_far, gaps) if largest else fma(gaps, gaps, so_far))


@inline
def _edited(so_far: Lanes, gaps: Lanes, runner_up: Lanes, removing: bool, largest: bool) -> Lanes:
    if largest:
        return where_less(absolute(gaps), so_far, so_far, runner_up) if removing else maximum(so_far, absolute(gaps))
    return maximum(so_far - gaps * gaps, 0.0) if removing else fma(gaps, gaps, so_far)


@kernel
def sum_distances(
    values: Floats, block: Ints, largest: bool, base: Ints, edits: Ints, drops: int, tiles: Floats, sums: Floats
) -> None:
    """Add the distances between two runs of rows. They are Euclidean, or Chebyshev's if `largest`, in which case a
    move may remove only one column."""
    seated, runners_up, edited = tiles[0], tiles[1], tiles[2]
    first, stop, other_first, other_stop = block
    for start in range(other_first, other_stop, TILE):
        count = min(TILE, other_stop - start)
        for row in range(first, stop):
            _seat(values, base, row, start, count, largest, tiles)
            for move in range(len(edits)):
                source = seated
                for place, column in enumerate(edits[move]):
                    if column >= 0:
                        others, own = values[column][start:], values[column, row]
                        for i in range(0, count, WIDTH):
                            gaps, runner_up = load(others, i) - own, load(runners_up, i)
                            store(edited, i, _edited(load(source, i), gaps, runner_up, place < drops, largest))
                        source = edited
                running = spread(0.0)
                for i in range(0, count, WIDTH):
                    distances = load(source, i) if largest else root(load(source, i))
                    running += where_less(load(LANE_NUMBERS, 0), count - i, distances, 0.0)
                sums[move] += total(running)


@kernel
def sum_cosines(values: Floats, bounds: Ints, subsets: Ints, inverse_norms: Floats, sums: Floats) -> None:
    """The sum over pairs of rows of unit vectors' products is the product of the classes' sums of unit vectors."""
    rows = bounds[-1]
    for move in range(len(subsets)):
        fill(inverse_norms, 0.0, rows)
        for column in subsets[move]:
            for i in range(0, rows if column >= 0 else 0, WIDTH):
                cells = load(values[column], i)
                store(inverse_norms, i, fma(cells, cells, load(inverse_norms, i)))
        for i in range(rows):
            inverse_norms[i] = 1 / math.sqrt(inverse_norms[i]) if inverse_norms[i] else 0.0
        for column in subsets[move]:
            earlier = 0.0
            for group in range(len(bounds) - 1 if column >= 0 else 0):
                start = bounds[group]
                own = dot(values[column][start:], inverse_norms[start:], bounds[group + 1] - start)
                sums[move] += own * earlier
                earlier += own
