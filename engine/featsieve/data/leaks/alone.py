"""Features that give the target away one by one. A few rows rule out nearly all before a whole column is looked at."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table
from featsieve.types import Bools, Floats, Ints

LEAST_COVERED_SHARE = 0.2
"""A feature that is filled for only one class is suspect if it covers this much of that class."""
_SCREENED_ROWS = 32
_BLOCK_CELLS = 2**18
# A number with more values, or any feature with fewer rows for each, keeps the classes apart by chance.
_MOST_CODES = 32
_FEWEST_ROWS_PER_CODE = 4
_GREATEST_CHANCE = 1e-6
# A few missing cells do not hide a leak. Past this share, being missing is a value like any other.
_MOST_STRAY_GAPS = 0.1
_FEWEST_TELLING_VALUES = 10
_LEAST_CORRELATION = 0.9999
# The screened rows get an easier test, which any feature that passes the real one passes too.
_FEWEST_SCREENED_VALUES = 3
_LEAST_SCREENED_CORRELATION = 0.99


def one_sided(table: Table, labels: Ints) -> list[int]:
    """The features that are filled, or non-zero, in much of one class and in no other, beyond what chance allows."""
    features = table.info.features
    sizes = np.bincount(labels)
    is_number = np.array([feature.kind == "numeric" for feature in features])
    suspects = np.arange(len(features))
    if isinstance(table.values, SparseValues):
        suspects = np.flatnonzero(np.diff(table.values.starts) >= LEAST_COVERED_SHARE * sizes.min())
    samples = _of_the_largest_classes(labels)

    def marks(block: Ints, rows: Ints | None) -> tuple[Bools, Bools]:
        """Which cells are filled, and which are filled and not zero."""
        cells = table.take(block, rows)
        filled = ~np.isnan(cells)
        return filled, filled & ((cells != 0) | ~is_number[block, None])

    found: set[int] = set()
    for block in _blocks(suspects, 2 * _SCREENED_ROWS):
        in_first, in_second = (marks(block, rows)[1].any(axis=1) for rows in samples)
        for part in _blocks(block[~(in_first & in_second)], len(labels)):
            for marked in marks(part, None):
                label = labels[marked.argmax(axis=1)]
                count = marked.sum(axis=1)
                pure = ~(marked & (labels != label[:, None])).any(axis=1)
                unlikely = count * np.log(sizes[label] / len(labels)) < np.log(_GREATEST_CHANCE / len(features))
                found.update(part[pure & unlikely & (count >= LEAST_COVERED_SHARE * sizes[label])].tolist())
    return sorted(found)


def functions_of_the_target(table: Table, target: Floats) -> list[int]:
    """The features that only rise or only fall with the target, or lie on a line with it."""
    order = np.argsort(target, kind="stable")
    sample = _spread_over(order)
    measured = np.flatnonzero([feature.kind != "categorical" for feature in table.info.features])
    found = []
    for block in _blocks(measured, len(sample)):
        passed = _follow(
            table.take(block, sample), target[sample], _FEWEST_SCREENED_VALUES, _LEAST_SCREENED_CORRELATION
        )
        for index in block[passed].tolist():
            column = table.take(np.array([index]), order)
            if _follow(column, target[order], _FEWEST_TELLING_VALUES, _LEAST_CORRELATION):
                found.append(index)
    return found


def giveaways(table: Table, labels: Ints) -> list[int]:
    """The features of which each alone tells every row's class.

    Either each class has a range of its own, or the feature has few values and each occurs in one class.
    """
    sample = np.concatenate(_of_the_largest_classes(labels))
    features = table.info.features
    is_categorical = np.array([feature.kind == "categorical" for feature in features])
    missing_as = np.where([each.missing > _MOST_STRAY_GAPS * len(labels) for each in features], np.inf, np.nan)

    found = []
    for block in _blocks(np.arange(len(features)), len(sample)):
        screened = _separation(table.take(block, sample), labels[sample], missing_as[block])
        passed = screened.pure & (screened.ranged | is_categorical[block] | (screened.values <= _MOST_CODES))
        for index in block[passed].tolist():
            [pure], [ranged], [values] = _separation(table.take(np.array([index])), labels, missing_as[[index]])
            coded = values * _FEWEST_ROWS_PER_CODE <= len(labels) and (is_categorical[index] or values <= _MOST_CODES)
            if pure and (ranged or coded) and not features[index].constant:
                found.append(index)
    return found


class _Separation(NamedTuple):
    """How each of some columns keeps the classes apart."""

    pure: Bools
    """Whether no value is in two classes."""
    ranged: Bools
    """Whether each class is one range."""
    values: Ints
    """How many values it has."""


def _separation(columns: Floats, labels: Ints, missing_as: Floats) -> _Separation:
    columns = np.where(np.isnan(columns), missing_as[:, None], columns)
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    rises = ordered[:, 1:] > ordered[:, :-1]
    stays = ordered[:, 1:] == ordered[:, :-1]
    changes = np.diff(labels[order], axis=1) != 0
    ranged = (changes & rises).sum(axis=1) < len(np.unique(labels))
    return _Separation(~(changes & stays).any(axis=1), ranged, rises.sum(axis=1) + 1)


def _follow(columns: Floats, ascending: Floats, fewest_values: int, least_correlation: float) -> Bools:
    present = ~np.isnan(columns)

    def centred(cells: Floats) -> Floats:
        means = np.sum(cells, axis=1, where=present, keepdims=True) / present.sum(axis=1, keepdims=True)
        return np.where(present, cells - means, 0)

    with np.errstate(all="ignore"):
        steps = np.diff(columns)
        rises = (steps > 0).sum(axis=1)
        falls = (steps < 0).sum(axis=1)
        x = centred(columns)
        y = centred(np.broadcast_to(ascending, columns.shape))
        linear = np.abs((x * y).sum(axis=1)) > least_correlation * np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
    return np.asarray((rises + falls + 1 >= fewest_values) & (linear | (rises == 0) | (falls == 0)))


def _blocks(features: Ints, rows: int) -> Iterator[Ints]:
    step = max(1, _BLOCK_CELLS // rows)
    return (features[start : start + step] for start in range(0, len(features), step))


def _spread_over(rows: Ints) -> Ints:
    return rows[:: math.ceil(len(rows) / _SCREENED_ROWS)]


def _of_the_largest_classes(labels: Ints) -> list[Ints]:
    return [_spread_over(np.flatnonzero(labels == label)) for label in np.argsort(np.bincount(labels))[-2:]]
