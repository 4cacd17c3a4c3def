"""Features that would fake a good score, because they give the target away."""

from collections.abc import Iterator

import numpy as np

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table
from featsieve.findings import Finding, about_columns
from featsieve.types import Bools, Floats, Ints

_SCREENED_ROWS = 32
_BLOCK_CELLS = 2**18
_MOST_CODES = 32
_FEWEST_ROWS_PER_CODE = 4
_LEAST_COVERED_SHARE = 0.2
_GREATEST_CHANCE = 1e-6
_FEWEST_TELLING_VALUES = 10
_LEAST_CORRELATION = 0.9999
_MEND = "If one is derived from the target or unknown when predicting, name it in `ignore`."


def leak_findings(table: Table) -> list[Finding]:
    """A few rows rule out nearly every feature before any whole column is looked at."""
    if table.info.task == "regression":
        given, doubt = _functions_of_the_target(table), "Columns that each alone give the target away"
        sides, zero = (table.labels != 0).astype(np.int64), table.labels == 0
        one_sided = _one_sided(table, sides) if zero.mean() > _LEAST_COVERED_SHARE else []
        side = "only where the target is zero, or only where it is not"
    elif len(table.info.classes) > 1:
        given, doubt = _giveaways(table), "Columns that each alone give the class away"
        one_sided, side = _one_sided(table, table.labels), "for only one class"
    else:
        return []
    features = table.info.features
    others = sorted(set(one_sided) - set(given))
    return [
        *about_columns("leak", doubt, [features[index].name for index in given], _MEND),
        *about_columns(
            "possible_leak",
            f"Columns that are filled or non-zero {side}",
            [features[index].name for index in others],
            _MEND,
        ),
    ]


def _blocks(features: Ints, rows: int) -> Iterator[Ints]:
    step = max(1, _BLOCK_CELLS // rows)
    return (features[start : start + step] for start in range(0, len(features), step))


def _spread_over(rows: Ints) -> Ints:
    return rows[:: -(-len(rows) // _SCREENED_ROWS)]


def _of_the_largest_classes(labels: Ints) -> list[Ints]:
    return [_spread_over(np.flatnonzero(labels == label)) for label in np.argsort(np.bincount(labels))[-2:]]


def _one_sided(table: Table, labels: Ints) -> list[int]:
    """The features that are filled, or non-zero, in much of one class and in no other, beyond what chance allows."""
    features, sizes = table.info.features, np.bincount(labels)
    is_number = np.array([feature.kind == "numeric" for feature in features])
    if isinstance(table.values, SparseValues):
        suspects = np.flatnonzero(np.diff(table.values.starts) >= _LEAST_COVERED_SHARE * sizes.min())
    else:
        suspects = np.arange(len(features))
    samples = _of_the_largest_classes(labels)

    def marks(block: Ints, rows: Ints | None) -> tuple[Bools, Bools]:
        cells = table.take(block, rows)
        filled = cells == cells
        return filled, filled & ((cells != 0) | ~is_number[block, None])

    found: set[int] = set()
    for block in _blocks(suspects, 2 * _SCREENED_ROWS):
        first, second = (marks(block, rows)[1].any(axis=1) for rows in samples)
        for part in _blocks(block[~(first & second)], len(labels)):
            for marked in marks(part, None):
                label, count = labels[marked.argmax(axis=1)], marked.sum(axis=1)
                pure = ~(marked & (labels != label[:, None])).any(axis=1)
                unlikely = count * np.log(sizes[label] / len(labels)) < np.log(_GREATEST_CHANCE / len(features))
                found.update(part[pure & unlikely & (count >= _LEAST_COVERED_SHARE * sizes[label])].tolist())
    return sorted(found)


def _functions_of_the_target(table: Table) -> list[int]:
    """The features that only rise or only fall with the target, or lie on a line with it."""
    order = np.argsort(table.labels, kind="stable")
    sample = _spread_over(order)
    measured = np.flatnonzero([feature.kind != "categorical" for feature in table.info.features])
    return [
        index
        for block in _blocks(measured, len(sample))
        for index in block[_follow(table.take(block, sample), table.labels[sample], 3, 0.99)].tolist()
        if _follow(
            table.take(np.array([index]), order), table.labels[order], _FEWEST_TELLING_VALUES, _LEAST_CORRELATION
        )
    ]


def _follow(columns: Floats, ascending: Floats, fewest_values: int, least_correlation: float) -> Bools:
    with np.errstate(all="ignore"):
        steps = np.diff(columns)
        rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        present = columns == columns
        x, y = (
            np.where(
                present, cells - np.sum(cells, axis=1, where=present, keepdims=True) / present.sum(axis=1)[:, None], 0
            )
            for cells in (columns, np.broadcast_to(ascending, columns.shape))
        )
        linear = np.abs((x * y).sum(axis=1)) > least_correlation * np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
    return np.asarray((rises + falls + 1 >= fewest_values) & (linear | (rises * falls == 0)))


def _giveaways(table: Table) -> list[int]:
    """The features of which each alone tells every row's class.

    Either each class has a range of its own, or the feature has few values and each occurs in one class.
    """
    sample = np.concatenate(_of_the_largest_classes(table.labels))
    features = table.info.features
    is_categorical = np.array([feature.kind == "categorical" for feature in features])
    # A few missing cells do not hide a leak. Where there are many, being missing is a value like any other.
    missing_as = np.array([np.inf if 10 * feature.missing > table.info.rows else np.nan for feature in features])

    found = []
    for block in _blocks(np.arange(len(features)), len(sample)):
        pure, ranged, values = _separation(table.take(block, sample), table.labels[sample], missing_as[block])
        for index in block[pure & (ranged | is_categorical[block] | (values <= _MOST_CODES))].tolist():
            [is_pure], [is_ranged], [count] = _separation(
                table.take(np.array([index])), table.labels, missing_as[[index]]
            )
            coded = count * _FEWEST_ROWS_PER_CODE <= table.info.rows and (is_categorical[index] or count <= _MOST_CODES)
            if is_pure and (is_ranged or coded) and not features[index].constant:
                found.append(index)
    return found


def _separation(columns: Floats, labels: Ints, missing_as: Floats) -> tuple[Bools, Bools, Ints]:
    """For each column: whether no value is in two classes, whether each class is one range, and how many values."""
    columns = np.where(np.isnan(columns), missing_as[:, None], columns)
    order = np.argsort(columns, axis=1)
    ordered, classes = np.take_along_axis(columns, order, axis=1), labels[order]
    rises, stays = ordered[:, 1:] > ordered[:, :-1], ordered[:, 1:] == ordered[:, :-1]
    changes = classes[:, 1:] != classes[:, :-1]
    ranged = (changes & rises).sum(axis=1) < len(np.unique(labels))
    return ~(changes & stays).any(axis=1), ranged, rises.sum(axis=1) + 1
