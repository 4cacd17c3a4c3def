"""Splits that a caller made, which may guard against a leak that only the caller knows of.

Whatever is made of them here trains on a row and tests on another only where one of them does.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from featsieve.data.rows.samples import Split
from featsieve.types import Ints


def within(splits: Sequence[Split], rows: Ints) -> list[Split]:
    """What is left of splits of the table on some of its rows, by places among those rows. It may be nothing."""
    narrowed = [(np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test))) for train, test in splits]
    return [(train, test) for train, test in narrowed if len(train) and len(test)]


def at_most(splits: Sequence[Split], count: int) -> list[Split]:
    """So many splits from more. Neighbours are joined where no row is tested twice, and otherwise the last are kept."""
    tested = np.concatenate([test for _, test in splits])
    if len(splits) <= count or len(np.unique(tested)) < len(tested):
        return list(splits[-count:])
    joined = [_joined([splits[place] for place in places]) for places in np.array_split(np.arange(len(splits)), count)]
    return [(train, test) for train, test in joined if len(train)] or list(splits[-count:])


def _joined(splits: Sequence[Split]) -> Split:
    """It tests what any of them tests, and trains on what all of them train on."""
    return reduce(np.intersect1d, [train for train, _ in splits]), np.concatenate([test for _, test in splits])
