"""Columns ranked once, for every tree that is grown on them."""

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.compiled.splitmix import random_word
from featsieve.compiled.tree_growth import Ranked
from featsieve.compiled.tree_splits import Indices
from featsieve.types import Floats, Ints

_BLOCK_CELLS = 1 << 18
"""Columns are ranked about so many cells at a time, so that their copies and orders take only a few megabytes."""


class RankedColumns:
    """Training columns as ranks among their distinct values, and the test rows that trees on them will predict."""

    def __init__(self, train: Floats, test: Floats | None = None) -> None:
        """Both are columns x rows, with no missing cell. `train` is overwritten."""
        width, rows = train.shape
        ranks = np.empty(train.shape, np.uint32)
        distinct = np.empty(width, np.int64)
        self.keys = np.empty(width, np.int64)
        """A number for each column that follows from its ranks. Trees draw columns in this order, not the table's."""
        step = _BLOCK_CELLS // rows + 1
        for start in range(0, width, step):
            block = slice(start, start + step)
            cells = train[block].copy()
            _rank(cells, cells.argsort(), train[block], ranks[block], distinct[block], self.keys[block])
        if test is None:
            test = np.empty((width, 0))
        self.ranked = Ranked(ranks, train, distinct, test)

    @property
    def test_rows(self) -> int:
        return int(self.ranked.test.shape[1])

    def coarsen(self, bins: int) -> None:
        """Merge neighbouring values, until no column has more than so many. For importances, not for test rows."""
        ranks = self.ranked.ranks
        distinct = self.ranked.distinct
        for column in np.flatnonzero(distinct > bins):
            ranks[column] = ranks[column] * np.int64(bins) // distinct[column]
            distinct[column] = bins

    def in_order(self, columns: Ints) -> Ints:
        """The places in `columns`, in the order that trees take them."""
        return np.argsort(self.keys[columns], kind="stable")

    def shares(self, columns: Ints, gains: Floats) -> Floats:
        """Gains that are in the trees' order, as shares of their total in the order of `columns`."""
        places = self.in_order(columns).argsort()
        return gains[places] / (gains.sum() or 1)


@kernel
def _rank(cells: Floats, orders: Ints, values: Floats, ranks: Indices, distinct: Ints, keys: Ints) -> None:
    """Walk each column in its sorted order, numbering its distinct values, and hash the numbers into its key."""
    for column in range(len(cells)):
        own = cells[column]
        rank = 0
        key = 0
        values[column, 0] = own[orders[column, 0]]
        for row in orders[column]:
            rank += own[row] != values[column, rank]  # Avoids a branch.
            values[column, rank] = own[row]
            ranks[column, row] = rank
            key ^= random_word(row << 32, rank)
        distinct[column] = rank + 1
        keys[column] = key
