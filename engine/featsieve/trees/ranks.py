"""Columns ranked once, for every tree that is grown on them."""

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.compiled.tree_growth import Ranked, mixed
from featsieve.compiled.tree_splits import Indices
from featsieve.types import Floats, Ints

_BLOCK_CELLS = 1 << 18


class RankedColumns:
    def __init__(self, train: Floats, test: Floats | None = None) -> None:
        """Both are columns x rows, with no missing cell. `train` is overwritten."""
        ranks, distinct = np.empty(train.shape, np.uint32), np.empty(len(train), np.int64)
        self.keys = np.empty(len(train), np.int64)
        """A number for each column that follows from its ranks. Trees draw columns in this order, not the table's."""
        step = _BLOCK_CELLS // train.shape[1] + 1
        for start in range(0, len(train), step):
            block = slice(start, start + step)
            _rank(
                train[block].copy(),
                train[block].argsort(),
                train[block],
                ranks[block],
                distinct[block],
                self.keys[block],
            )
        self.ranked = Ranked(ranks, train, distinct, np.empty((len(train), 0)) if test is None else test)

    def shuffle_second_half(self, random: np.random.Generator) -> None:
        """Make the second half of the columns the first half again, with their rows in one new order."""
        ranks, half = self.ranked.ranks, len(self.keys) // 2
        ranks[:half].take(random.permutation(ranks.shape[1]), axis=1, out=ranks[half:], mode="clip")
        self.keys[half:] = ~self.keys[:half]

    def coarsen(self, bins: int) -> None:
        """Merge neighbouring values, until no column has more than so many. For importances, not for test rows."""
        ranks, _, distinct, _ = self.ranked
        for column in np.flatnonzero(distinct > bins):
            ranks[column], distinct[column] = ranks[column] * np.int64(bins) // distinct[column], bins

    def in_order(self, columns: Ints) -> Ints:
        """The places in `columns`, in the order that trees take them."""
        return np.argsort(self.keys[columns], kind="stable")


@kernel
def _rank(cells: Floats, orders: Ints, values: Floats, ranks: Indices, distinct: Ints, keys: Ints) -> None:
    for column in range(len(cells)):
        own, rank, key = cells[column], 0, 0
        values[column, 0] = own[orders[column, 0]]
        for row in orders[column]:
            rank += own[row] != values[column, rank]
            values[column, rank], ranks[column, row] = own[row], rank
            key ^= mixed(row << 32, rank)
        distinct[column], keys[column] = rank + 1, key
