"""Finds the rows that are copies of others. A copy on each side of a split would be scored as a prediction."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table
from featsieve.types import Floats, Ints

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 18
_FIRST_FEATURES = 6
_PROBED_ROWS = 50
_COMPARED_CELLS = 1 << 22
_TOO_WIDE_FOR_CHANCE = 2000
_COMMON_SHARE = 0.1
"""So many equal rows are a common case, such as an idle account, and would not fit in a fold."""
_NEGLIGIBLE_SHARE = 0.01


def copies_in(table: Table) -> Ints | None:
    """For each row, the first row that it is a copy of, or else itself. None where they are too few to matter."""
    originals = originals_of(table)
    if originals is None:
        return None
    classes = table.labels if table.info.classes else np.zeros(len(originals), np.int64)
    copied = np.bincount(classes, originals != np.arange(len(originals)))
    return originals if (copied > np.maximum(_NEGLIGIBLE_SHARE * np.bincount(classes), 1)).any() else None


def originals_of(table: Table) -> Ints | None:
    """As `copies_in`, however few the copies. None where rows are equal no more often than chance makes them."""
    rows, features = len(table.labels), np.arange(table.values.shape[0])
    of_labels = _mixed(table.labels.astype(float), -1)
    # Sorting is many times faster than the hash table that `np.unique` would use.
    if np.diff(np.sort(of_labels + _sum(_blocks(table, features[:_FIRST_FEATURES]), rows))).all():
        return None
    if isinstance(table.values, SparseValues):
        hashes, values = of_labels, table.values
        np.add.at(hashes, values.rows, _mixed(values.cells, np.repeat(features, np.diff(values.starts))))
    else:
        hashes = of_labels + _sum(_blocks(table, features), rows)
    _, firsts, kinds, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    common = counts > max(_COMMON_SHARE * rows, 10)
    repeated = firsts[(counts > 1) & ~common]
    if not len(repeated) or (len(features) < _TOO_WIDE_FOR_CHANCE and _equal_by_chance(table, repeated, firsts)):
        return None
    return np.where(common[kinds], np.arange(rows), firsts[kinds])


def _equal_by_chance(table: Table, repeated: Ints, distinct: Ints) -> bool:
    """Where there are few possible rows, those that repeat also have near misses. Copying a row makes none.

    A near miss may differ in two features, as it does where a category was written as several columns.
    """
    count = table.values.shape[0]
    repeated = repeated[:: len(repeated) // _PROBED_ROWS + 1]
    probed = np.append(repeated, distinct[:: len(distinct) // _PROBED_ROWS + 1])
    others = distinct[:: len(distinct) * count // _COMPARED_CELLS + 1]
    differences = np.zeros((len(probed), len(others)), np.int16)
    for feature in range(count):
        [cells] = np.nan_to_num(table.take(np.array([feature]), np.append(probed, others)), nan=np.inf)
        differences += cells[: len(probed), None] != cells[len(probed) :]
    has_near_miss = np.asarray(((differences > 0) & (differences <= (2 if count > 5 else 1))).any(axis=1))
    isolated = ~has_near_miss[: len(repeated)]
    return bool(isolated.mean() < 0.5 or (len(repeated) < 3 and has_near_miss.any()))


def _sum(blocks: Iterator[Hashes], rows: int) -> Hashes:
    return sum((block.sum(axis=0) for block in blocks), np.zeros(rows, np.uint64))


def _blocks(table: Table, features: Ints) -> Iterator[Hashes]:
    step = _BLOCK_CELLS // len(table.labels) + 1
    for start in range(0, len(features), step):
        block = features[start : start + step]
        yield _mixed(table.take(block), block[:, None])


def _mixed(cells: Floats, features: Ints | int) -> Hashes:
    """A hash of each cell and its feature, which is 0 for a zero so that a sparse table can leave those out."""
    bits = np.where(np.isnan(cells), np.nan, cells + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= np.array(2 * features + 5, np.uint64, ndmin=1) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> 29
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 32
    return bits
