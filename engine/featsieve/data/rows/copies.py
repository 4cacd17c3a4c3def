"""Finds the rows that are copies of others. A copy on each side of a split would be scored as a prediction."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table
from featsieve.types import Floats, Ints

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 18
_FIRST_FEATURES = 6
"""Most tables have no two rows that agree even in so few."""
_PROBED_ROWS = 50
_COMPARED_CELLS = 1 << 22
_TOO_WIDE_FOR_CHANCE = 2000
_COMMON_SHARE = 0.1
_COMMON_ROWS = 10
"""More equal rows than both of these are a common case, such as an idle account, and would not fit in a fold."""
_NEGLIGIBLE_SHARE = 0.01
_NARROW = 5
"""In a table of so few features, a row that differs in two is no near miss."""
_CHANCE_FACTOR = 2
"""Rows may be equal so many times more often than their near misses suggest, since columns go together."""
_FEW_REPEATED = 3


def copies_in(table: Table) -> Ints | None:
    """For each row, the first row that it is a copy of, or else itself. None where they are too few to matter."""
    originals = originals_of(table)
    if originals is None:
        return None
    classes = table.info.target_kind.class_of(table.labels)
    copied = np.bincount(classes, originals != np.arange(len(originals)))
    negligible = np.maximum(_NEGLIGIBLE_SHARE * np.bincount(classes), 1)
    return originals if (copied > negligible).any() else None


def originals_of(table: Table) -> Ints | None:
    """As `copies_in`, however few the copies. None where rows are equal no more often than chance makes them."""
    rows = len(table.labels)
    features = np.arange(table.values.shape[0])
    # Sorting is many times faster than the hash table that `np.unique` would use.
    if np.diff(np.sort(_row_hashes(table, features[:_FIRST_FEATURES]))).all():
        return None
    is_sparse = isinstance(table.values, SparseValues)
    hashes = _sparse_row_hashes(table) if is_sparse else _row_hashes(table, features)
    _, firsts, kinds, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    is_common = counts > max(_COMMON_SHARE * rows, _COMMON_ROWS)
    is_repeated = (counts > 1) & ~is_common
    if not is_repeated.any():
        return None
    repeated_share = counts[is_repeated].sum() / rows
    if len(features) < _TOO_WIDE_FOR_CHANCE and _equal_by_chance(table, firsts[is_repeated], repeated_share):
        return None
    return np.where(is_common[kinds], np.arange(rows), firsts[kinds])


def _equal_by_chance(table: Table, repeated: Ints, repeated_share: float) -> bool:
    """Where there are few possible rows, those that repeat have near misses in proportion. Copying a row makes none."""
    rows = len(table.labels)
    repeated = repeated[:: len(repeated) // _PROBED_ROWS + 1]
    ordinary = np.arange(0, rows, rows // _PROBED_ROWS + 1)
    is_explained = _CHANCE_FACTOR * _expected_equals(table, np.append(repeated, ordinary)) >= repeated_share
    if len(repeated) < _FEW_REPEATED:
        return bool(is_explained.any())
    return bool(is_explained[: len(repeated)].mean() > 0.5)


def _expected_equals(table: Table, probed: Ints) -> Floats:
    """How many rows would equal each of these by chance, to judge by its near misses.

    A near miss differs in up to two features, as it does where a category was written as several columns, and perhaps
    in the target. It counts by the odds that two rows agree in the most varied of those columns.
    """
    width, rows = table.values.shape
    step = rows * width // _COMPARED_CELLS + 1
    compared = np.append(probed, np.arange(0, rows, step))
    differences = np.zeros((len(probed), len(compared) - len(probed)), np.int16)
    for feature in range(width):
        cells = _comparable(table, feature, compared)
        differences += cells[: len(probed), None] != cells[len(probed) :]
    own, other = np.nonzero(differences <= (2 if width > _NARROW else 1))
    if not len(own):
        return np.zeros(len(probed))
    other += len(probed)
    odds = np.full(len(own), np.inf)
    features = (_comparable(table, feature, compared) for feature in range(width))
    for cells in chain(features, [table.labels[compared]]):
        differs = cells[own] != cells[other]
        if differs.any():
            odds[differs] = np.minimum(odds[differs], _odds_of_agreeing(cells[len(probed) :]))
    is_near_miss = np.isfinite(odds)
    return np.asarray(np.bincount(own[is_near_miss], odds[is_near_miss], len(probed)) * step, float)


def _comparable(table: Table, feature: int, rows: Ints) -> Floats:
    """A feature's cells, in which one gap equals another."""
    return np.asarray(np.nan_to_num(table.take(np.array([feature]), rows)[0], nan=np.inf))


def _odds_of_agreeing(cells: Floats) -> float:
    shares = np.unique(cells, return_counts=True)[1] / len(cells)
    agreeing = float(shares @ shares)
    return agreeing / max(1 - agreeing, 1 / len(cells))


def _row_hashes(table: Table, features: Ints) -> Hashes:
    """Of each row's label and its cells in these features."""
    return sum((block.sum(axis=0) for block in _cell_hashes(table, features)), _label_hashes(table))


def _sparse_row_hashes(table: Table) -> Hashes:
    values = table.values
    assert isinstance(values, SparseValues)
    hashes = _label_hashes(table)
    features = np.repeat(np.arange(values.shape[0]), np.diff(values.starts))
    np.add.at(hashes, values.rows, _mixed(values.cells, features))
    return hashes


def _label_hashes(table: Table) -> Hashes:
    return _mixed(table.labels.astype(float), -1)


def _cell_hashes(table: Table, features: Ints) -> Iterator[Hashes]:
    step = _BLOCK_CELLS // len(table.labels) + 1
    for start in range(0, len(features), step):
        block = features[start : start + step]
        yield _mixed(table.take(block), block[:, None])


def _mixed(cells: Floats, features: Ints | int) -> Hashes:
    """A hash of each cell and its feature, which is 0 for a zero so that a sparse table can leave those out.

    The multipliers are those of SplitMix64 (Steele, Lea and Flood, 2014).
    """
    bits = np.where(np.isnan(cells), np.nan, cells + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= np.array(2 * features + 5, np.uint64, ndmin=1) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> 29
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 32
    return bits
