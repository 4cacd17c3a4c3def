"""Telling the columns that name or count the rows from those that measure them."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsieve.data.levels import Levels, as_times, cell_text
from featsieve.data.reading.cells import Cells
from featsieve.data.table import Kind
from featsieve.types import Bools, Floats, Ints

# In fewer rows than this, a real measurement can run 1, 2, 3, ... and a real category never repeat.
FEWEST_TELLING_ROWS = 10
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_PERSON = "patient|participant|subject|respondent|person|customer|client|user|passenger|student|employee|member"
_ID_NAMES = re.compile(
    rf"(row|record|case|sample|serial|account|{_PERSON})(id|no|nr|num|number|#)|patient|participant|subject"
)
_COUNTER_NAMES = re.compile(r"#|no|nr|index|idx|key|row|rowname|unnamed\d+")
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SEPARATORS = re.compile(r"[\s_.:-]")
_LONGEST_KEPT_BYTES = 200


def named_as_id(name: str, or_counter: bool = True) -> bool:
    """Such as `id`, `PatientID` or `id_number`; not `acid`. `index` and `key` name rows only if they never repeat."""
    lowered = name.lower()
    words = [word.lower() for word in _NAME_WORDS.findall(name)] if "id" in lowered else []
    if words and (words[0] in _ID_WORDS or words[-1] in _ID_WORDS):
        return True
    joined = _SEPARATORS.sub("", lowered)
    return bool(_ID_NAMES.fullmatch(joined) or (or_counter and _COUNTER_NAMES.fullmatch(joined)))


def names_people(name: str) -> bool:
    """A bare `subject` may as well be a school's or a letter's."""
    return re.search(_PERSON, name.lower()) is not None and name.lower() != "subject"


def steadily_ordered(top: Floats) -> Bools:
    """Which columns, given by their first rows, start with whole numbers that only rise or fall, as a counter does."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(top)
    ordered: Bools = (top == np.round(top)).all(axis=1) & ((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
    return ordered if top.shape[1] >= FEWEST_TELLING_ROWS else np.zeros_like(ordered)


def counts_rows(column: Floats, rows: Ints) -> bool:
    """Whether the numbers go up or down by one from row to row, with or without counting the dropped rows."""
    steps = np.diff(column) * np.sign(column[1] - column[0])
    return bool(((steps >= 1) & (steps <= np.diff(rows)) & (steps == np.round(steps))).all())


def kept_cells(cells: Cells, place: int, rows: Ints, kind: Kind) -> NDArray[Any] | None:
    """A column as `Table.identifiers` holds it. None where its text is too long to be worth keeping."""
    numbers: Floats = cells.numbers[place, rows]
    if kind == "numeric":
        return numbers
    if kind == "date":
        return as_times(numbers, cells.dates[place])
    text = cells.words_of(cells.word_codes(place, rows))
    if len(numbered := np.flatnonzero(numbers == numbers)):
        text = text.scatter(numbered, list(map(cell_text, numbers[numbered].tolist())))
    longest = int(text.str.len_bytes().to_numpy().max())
    if longest > _LONGEST_KEPT_BYTES or longest * len(rows) > 2 * cells.upload.limits.bytes:
        return None
    return np.array(text.cast(pl.Binary).to_list(), f"S{max(longest, 1)}")


def kept_levels(levels: Levels) -> NDArray[np.bytes_] | None:
    """As `kept_cells`, for a column that has been turned into codes."""
    names = np.array([name.encode() for name in (*levels.names, "")])
    return names[levels.codes] if names.itemsize <= _LONGEST_KEPT_BYTES else None
