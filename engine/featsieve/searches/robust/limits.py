"""How much of a table each part of `robust` looks at. Past these, more rows change little but the time."""

import math

from featsieve.evaluation.problem import SearchProblem
from featsieve.subsets.space import Space

FOREST_ROWS = 8000
FOREST_CELLS = 1 << 22
FOREST_UNITS = 2000
TREE_ROWS = 2000
TALL_BINS = 64
TALL_DEPTH = 32
"""For a forest on more than TREE_ROWS rows. On rare words, a tree would peel off a few rows at each of many levels."""
LINEAR_ROWS = 50_000
LINEAR_CELLS = 1 << 22
RIDGE_RANK = 512
"""Ridge elimination decomposes a square matrix of the rows or of the columns, whichever are fewer."""
SMOOTHER_ROWS = 1000
KEPT_SHARE = 0.4
"""Of the units, in each round of the forest's elimination."""
LARGEST_PRUNED = 120
LARGEST_BOOSTED = 25

_SHORTEST_LIST = 24
_NARROW_RANGE = 20
_ROWS_OF_ALL_TREES = 100_000
_FEWEST_TREES = 30
_MOST_TREES = 200
_FEWEST_LINEAR_ROWS = 1000


def shortlist_length(space: Space) -> int:
    """Half as long again as the size that is aimed at. A wide range is served by a short list, and what follows it."""
    size = space.high if space.high <= space.low + _NARROW_RANGE else space.low
    return max(_SHORTEST_LIST, size + min(size // 2 + 9, 30))


def forest_units(problem: SearchProblem, rows: float) -> int:
    columns = min(FOREST_UNITS, FOREST_CELLS // min(rows, FOREST_ROWS))
    return max(int(columns / problem.unit_columns), shortlist_length(problem.space))


def trees_for(rows: float, is_last_round: bool) -> int:
    """Fewer rows need more trees, and can afford them. The last round's importances also weigh in the pruning."""
    trees = min(max(math.ceil(_ROWS_OF_ALL_TREES / rows), _FEWEST_TREES), _MOST_TREES)
    return 2 * trees if is_last_round else trees


def linear_rows(problem: SearchProblem, units: float) -> int:
    return min(LINEAR_ROWS, max(int(LINEAR_CELLS / problem.columns_of(units)), _FEWEST_LINEAR_ROWS))


def ridge_units(problem: SearchProblem, rows: float) -> int:
    columns = LINEAR_CELLS / rows if rows <= RIDGE_RANK else RIDGE_RANK
    return min(max(int(columns / problem.unit_columns), 1), problem.space.count)
