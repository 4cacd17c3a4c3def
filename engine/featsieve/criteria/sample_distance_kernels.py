"""Sums of distances between rows of different classes. Rows are sorted by class, and columns are padded by a lane."""

import math

from featsieve.compiled.arithmetic import LANE_NUMBERS, dot, fill
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, Lanes, absolute, fma, load, maximum, root, spread, store, total, where_less
from featsieve.types import Floats, Ints

TILE = 512


@inline
def _with_column(so_far: Lanes, values: Floats, row: int, other: int, largest: bool) -> Lanes:
    gaps = load(values, other) - values[row]
    return maximum(so_far, absolute(gaps)) if largest else fma(gaps, gaps, so_far)


@inline
def _accumulate(target: Floats, source: Floats, values: Floats, row: int, start: int, count: int, most: bool) -> None:
    for i in range(0, count, WIDTH):
        store(target, i, _with_column(load(source, i), values, row, start + i, most))


@kernel
def sum_distances(
    values: Floats, bounds: Ints, largest: bool, base: Ints, added: Ints, tiles: Floats, sums: Floats
) -> None:
    """Euclidean distances, or Chebyshev's if `largest`, on `base` with each row of `added`, whose padding is last."""
    zeros, seated, edited = tiles[0], tiles[1], tiles[2]
    for group in range(len(bounds) - 2):
        for start in range(bounds[group + 1], bounds[-1], TILE):
            count = min(TILE, bounds[-1] - start)
            for row in range(bounds[group], bounds[group + 1]):
                for place, column in enumerate(base):
                    _accumulate(seated, seated if place else zeros, values[column], row, start, count, largest)
                for move in range(len(added)):
                    source = seated if len(base) else zeros
                    for column in added[move]:
                        if column >= 0:
                            _accumulate(edited, source, values[column], row, start, count, largest)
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
