"""Columns that would fake a good score: identifiers, and those that give the class away."""

import re

import numpy as np

from featsieve.data.table import Table
from featsieve.types import Bools, Floats, Ints

# In fewer rows than this, a real measurement can run 1, 2, 3, ... and a real category never repeat.
FEWEST_TELLING_ROWS = 10
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_ID_NAMES = re.compile(
    r"#|no|nr|index|idx|key|row|rowname|unnamed\d+"
    r"|(row|record|case|sample|serial|patient|subject|customer|user|passenger)(id|no|nr|num|number)"
)
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SCREENED_ROWS_PER_CLASS = 32
_SCREENED_COLUMNS = 4_096
_MOST_CODES = 32
_FEWEST_ROWS_PER_CODE = 4


def named_as_id(name: str) -> bool:
    """Such as `id`, `PatientID`, `id_number` or `Row No.`; not `acid` or `refractive index`."""
    words = [word.lower() for word in _NAME_WORDS.findall(name)]
    if words and (words[0] in _ID_WORDS or words[-1] in _ID_WORDS):
        return True
    return _ID_NAMES.fullmatch(re.sub(r"[\s_.:-]", "", name.lower())) is not None


def distinct_whole_numbers(column: Floats) -> bool:
    present = column[~np.isnan(column)]
    whole = 2 * len(present) > len(column) and bool((present == np.round(present)).all())
    return whole and len(np.unique(present)) == len(present)


def steadily_ordered(numbers: Floats, rows: Ints) -> Bools:
    """Which columns start with whole numbers that only rise or only fall, as a counter does."""
    top = numbers[:, rows[:FEWEST_TELLING_ROWS]]
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(top)
    ordered: Bools = (top == np.round(top)).all(axis=1) & ((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
    return ordered & (len(rows) >= FEWEST_TELLING_ROWS)


def counts_rows(column: Floats, rows: Ints) -> bool:
    """Whether the numbers go up or down by one from row to row, with or without counting the dropped rows."""
    steps = np.diff(column) * np.sign(column[1] - column[0])
    return bool(((steps >= 1) & (steps <= np.diff(rows)) & (steps == np.round(steps))).all())


def giveaways(table: Table) -> list[str]:
    """The features of which each alone tells every row's class.

    Either each class has a range of its own, or the feature has few values and each occurs in one class.
    A few rows of the two largest classes rule out nearly every feature before any whole column is sorted.
    """
    largest = np.argsort(np.bincount(table.labels))[-2:]
    of_class = [np.flatnonzero(table.labels == label) for label in largest]
    sample = np.concatenate([rows[:: -(-len(rows) // _SCREENED_ROWS_PER_CLASS)] for rows in of_class])
    features = table.info.features
    is_categorical = np.array([feature.kind == "categorical" for feature in features])
    # A few missing cells do not hide a leak. Where there are many, being missing is a value like any other.
    missing_as = np.array([np.inf if 10 * feature.missing > table.info.rows else np.nan for feature in features])

    found = []
    for start in range(0, len(features), _SCREENED_COLUMNS):
        block = np.arange(start, min(start + _SCREENED_COLUMNS, len(features)))
        pure, ranged, values = _separation(table.take(block, sample), table.labels[sample], missing_as[block])
        for index in start + np.flatnonzero(pure & (ranged | is_categorical[block] | (values <= _MOST_CODES))):
            [is_pure], [is_ranged], [count] = _separation(
                table.take(np.array([index])), table.labels, missing_as[[index]]
            )
            coded = count * _FEWEST_ROWS_PER_CODE <= table.info.rows and (is_categorical[index] or count <= _MOST_CODES)
            if is_pure and (is_ranged or coded) and not features[index].constant:
                found.append(features[index].name)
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
