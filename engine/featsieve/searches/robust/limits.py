"""How much of a table each part of `robust` looks at. Past these, more rows change little but the time."""

import math

from featsieve.subsets.space import Space, usual_sizes

FOREST_ROWS = 8000
FOREST_CELLS = 1 << 22
FOREST_UNITS = 2000
TREE_ROWS = 2000
TALL_BINS, TALL_DEPTH = 64, 32
"""For a forest on more than TREE_ROWS rows. On rare words, a tree would peel off a few rows at each of many levels."""
LINEAR_ROWS = 50_000
LINEAR_CELLS = 1 << 22
SMOOTHER_ROWS = 1000
CHECKED_PAIRS = 2_000_000
"""Training rows times held-out rows, when the smoother judges a size."""
KEPT_SHARE = 0.4
LARGEST_PRUNED = 120
LARGEST_CHOSEN = 256


def shortlist_length(size: int) -> int:
    return max(24, size + min(size // 2 + 9, 30))


def forest_units(rows: int) -> int:
    return min(FOREST_UNITS, FOREST_CELLS // min(rows, FOREST_ROWS))


def trees_for(rows: int) -> int:
    """Fewer rows need more trees, and can afford them."""
    return min(max(math.ceil(100_000 / rows), 30), 200)


def checking_folds(rows: int) -> tuple[int, int]:
    """Into how many parts the rows are cut to choose a size, and how many of those are held out in turn."""
    return (4, 4) if rows < 200 else (3, min(math.ceil(2000 / rows), 3))


def aimed_size(space: Space) -> int:
    """The size that the shortlist is made for. A wide range is served by a short one, and the forest's order."""
    return space.high if space.high <= space.low + 20 else space.low


def weighed_sizes(space: Space) -> list[int]:
    most = min(space.high, space.low + LARGEST_CHOSEN)
    return sorted(
        {*range(space.low, min(space.low + 16, most)), *(size for size in usual_sizes(most) if size >= space.low)}
    )
