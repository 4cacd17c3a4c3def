"""What one fit of a histogram booster costs, in nanoseconds: fitted to 100 to 30,000 rows of 1 to 200 columns."""

import math

from featsieve.costs.base import Cost

_TREE_NS = 9e3
_ROW_NS = 9.0
_OUTPUT_NS = 9.0
"""For each row of each tree: passing it down, and for each output its gradient and its step."""
_CELL_NS = 0.3
"""Adding a cell to a histogram, on each level of the tree."""
_BIN_NS = 0.7
"""Scanning one bin of one column, for each leaf."""
_BINNING_NS = 25.0
MOST_COLUMNS_A_TREE = 128
"""A wider subset is dealt into blocks, which the trees take in turn, so that a tree's cost has a bound."""

_LIGHTGBM_FIT_NS = 700e3
_LIGHTGBM_BINNING_NS = 80.0
_LIGHTGBM_TREE_NS = 8e3
_LIGHTGBM_LEAF_NS = 2e3
_LIGHTGBM_BIN_NS = 4.0
_LIGHTGBM_ROW_NS = 14.0
_LIGHTGBM_LEVEL_NS = 2.0
_LIGHTGBM_CELL_NS = 0.25


def histogram_boosting_cost(
    train: float, test: float, outputs: int, size: float, trees: int, leaves: float, bins: int
) -> Cost:
    columns = min(size, MOST_COLUMNS_A_TREE)
    rows = (train + test / 2) * (_ROW_NS + _OUTPUT_NS * outputs)
    histograms = columns * (train * _CELL_NS * math.log2(leaves + 1) + leaves * bins * _BIN_NS)
    each = trees * (_TREE_NS + rows + histograms) + (train + test) * size * _BINNING_NS
    return Cost(edit=each, fresh=each, batch=0, memory=(train + test) * (50 + 40 * outputs))


def lightgbm_cost(train: float, test: float, outputs: int, size: float, stages: int, leaves: float, bins: int) -> Cost:
    scanning = leaves * (_LIGHTGBM_LEAF_NS + size * _LIGHTGBM_BIN_NS * min(train / 3, bins))
    levels = math.log2(max(leaves, 2))
    row = _LIGHTGBM_ROW_NS + levels * (_LIGHTGBM_LEVEL_NS + _LIGHTGBM_CELL_NS * size)
    tree = _LIGHTGBM_TREE_NS + scanning + (train + test) * row
    each = _LIGHTGBM_FIT_NS + _LIGHTGBM_BINNING_NS * train * size + stages * outputs * tree
    # LightGBM finds its bins on a copy of at most 200,000 rows, at 12 bytes a cell. Each leaf has a histogram.
    memory = train * (100 + 32 * outputs) + size * (12 * min(train, 200_000) + 16 * bins * leaves)
    return Cost(edit=each, fresh=each, batch=0, memory=memory)
