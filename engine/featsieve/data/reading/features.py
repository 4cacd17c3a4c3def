"""Sorting a table's columns into features and those that are set aside."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.levels import Levels
from featsieve.data.reading import identifiers
from featsieve.data.reading.cells import Cells, Codes
from featsieve.data.reading.columns import count_distinct, levels_of, read_kind, refuse_stray, spelled_alike
from featsieve.data.reading.identifiers import FEWEST_TELLING_ROWS, named_as_id, names_people
from featsieve.data.reading.roles import KEEP
from featsieve.data.rows.structure import FEWEST_UNITS
from featsieve.data.table import IgnoredColumn, Kind
from featsieve.errors import TableError
from featsieve.findings import Code
from featsieve.types import Floats, Ints

Doubt = tuple[Code, str]
"""A finding's code, and the words before its list of columns."""

_MIXED: Doubt = "mixed_columns", "Columns of both numbers and words, read as categorical"
_PADDED: Doubt = (
    "codes_as_categories",
    "Columns of digits with leading zeros or too many for a number, read as categorical",
)
_ALIKE: Doubt = "similar_categories", "Columns with categories that are spelled almost alike, and are kept apart"
_ID_LIKE: Doubt = (
    "possible_identifier",
    "Columns that may be identifiers, to name in `ignore` or `row_group` if they are",
)
_UNNAMED: Doubt = "renamed_columns", "Columns with no name, named by their number"
_RENAMED: Doubt = "renamed_columns", "Columns whose name an earlier column has, renamed"
_FEWEST_PLACES = 2 * FEWEST_UNITS
"""Fewer shops or regions than this are more use as categories. People never are."""
_LEAST_REPEATED_SHARE = 0.02
_FREE_TEXT_SPACES = 3
_FREE_TEXT_BYTES = 60
"""Cells with more spaces or bytes than these, on average, are prose."""
_GLANCED_CELLS = 200
_MOST_RARE_LEVELS = 100_000


@dataclass
class Features:
    """What each column has been taken for. Whatever is not a list is by a column's place among the cells."""

    cells: Cells
    rows: Ints
    classes: int
    places: list[int] = field(default_factory=list)
    categories: dict[int, list[str]] = field(default_factory=dict)
    ignored: dict[int, IgnoredColumn] = field(default_factory=dict)
    identifiers: dict[int, NDArray[Any]] = field(default_factory=dict)
    doubts: dict[Doubt, list[str]] = field(default_factory=lambda: defaultdict(list))
    repeated_ids: dict[int, int] = field(default_factory=dict)
    """How many values each identifier has that was set aside, and repeats enough to group the rows."""

    def __post_init__(self) -> None:
        cells = self.cells
        self._ordered = identifiers.steadily_ordered(cells.numbers[:, self.rows[:FEWEST_TELLING_ROWS]])
        self._file_rows = self.rows if cells.file_rows is None else cells.file_rows[self.rows]
        self._has_header = cells.upload.source.header is not False
        self._last_filled = next((place for place in reversed(range(len(cells.names))) if self._filled_share(place)), 0)

    def consider(self, place: int) -> None:
        """Take the column as a feature, set it aside, or pass over it as an empty one."""
        cells = self.cells
        name = cells.names[place]
        written = cells.names.written[place]
        filled = 1.0 if written else self._filled_share(place)
        if place in cells.roles.ignored:
            self._set_aside(place, cells.roles.ignored[place])
            if self._names_rows(place):
                self.keep_cells(place, "categorical" if cells.has_words[place] else "numeric")
        elif not filled and (self._has_header or place > self._last_filled):
            return
        elif filled < 0.5 and self._has_header and place not in cells.roles.kept:
            self._set_aside(place, f"It has no name and is mostly empty, like notes beside a table. {KEEP}")
        else:
            kind = read_kind(cells, place, self.rows)
            if reason := self._reason_against(place, kind):
                self._set_aside(place, f"{reason} {KEEP}")
                self.keep_cells(place, kind)
                return
            self.places.append(place)
            if name != written and self._has_header:
                self.doubts[_RENAMED if written else _UNNAMED].append(name)

    def keep_cells(self, place: int, kind: Kind) -> None:
        """Keep a column that is no feature, so that exported rows can be matched by it."""
        if (kept := identifiers.kept_cells(self.cells, place, self.rows, kind)) is not None:
            self.identifiers[place] = kept

    def withdraw(self, place: int) -> None:
        """Make a feature, or an identifier that was set aside, a column that describes the rows."""
        if place in self.repeated_ids:
            del self.repeated_ids[place], self.ignored[place]
            return
        self.places.remove(place)
        for names in self.doubts.values():
            with suppress(ValueError):
                names.remove(self.cells.names[place])
        if place in self.categories:
            codes = np.nan_to_num(self.cells.numbers[place, self.rows], nan=-1).astype(np.int64)
            if (kept := identifiers.kept_levels(Levels(self.categories.pop(place), codes))) is not None:
                self.identifiers[place] = kept
        else:
            self.keep_cells(place, "date" if place in self.cells.dates else "numeric")

    def values(self) -> Floats:
        """The features' cells, moved to the front of the array that they were read into. Notes infinities as faults."""
        numbers = self.cells.numbers
        rows = self.rows
        values = numbers.reshape(-1)[: len(self.places) * len(rows)].reshape(len(self.places), len(rows))
        every_row = len(rows) == numbers.shape[1]
        for index, place in enumerate(self.places):
            if not every_row or index != place:
                values[index] = numbers[place] if every_row else numbers[place, rows]
        infinite = np.isinf(np.fmin.reduce(values, axis=1)) | np.isinf(np.fmax.reduce(values, axis=1))
        for index in np.flatnonzero(infinite).tolist():
            place = self.places[index]
            found = np.flatnonzero(np.isinf(values[index]))
            try:
                refuse_stray(self.cells, place, rows[found[0]], str(values[index, found[0]]), len(found))
            except TableError as error:
                self.cells.faults[place] = str(error)
        return values

    def _set_aside(self, place: int, reason: str) -> None:
        self.ignored[place] = IgnoredColumn(name=self.cells.names[place], reason=reason)

    def _reason_against(self, place: int, kind: Kind) -> str | None:
        if kind == "date":
            return None
        return self._take_numbers(place) if kind == "numeric" else self._take_text(place)

    def _take_text(self, place: int) -> str | None:
        """Turn the column into codes, or give the reason to set it aside."""
        cells = self.cells
        name = cells.names[place]
        codes = cells.word_codes(place, self.rows)
        codes = codes[codes > 0]
        numbers = cells.numbers[place, self.rows]
        numbers = numbers[~np.isnan(numbers)]
        present = len(codes) + len(numbers)
        distinct = count_distinct(codes) + count_distinct(numbers)
        telling = len(self.rows) >= FEWEST_TELLING_ROWS or self._may_name_rows(place)
        seldom_repeats = telling and 2 * distinct > present
        if place not in cells.roles.kept:
            if seldom_repeats and distinct >= FEWEST_TELLING_ROWS and self._is_prose(codes):
                return "It is free text, which is different in most rows."
            if telling and distinct == present and 2 * present > len(self.rows):
                return "Its text is different in every row, like an identifier."
            if named_as_id(name, or_counter=False) and (reason := self._as_repeated_id(place, distinct, present)):
                return reason
            if seldom_repeats and distinct > _MOST_RARE_LEVELS:
                return f"Its text is different in most rows, with {distinct:,} values, like an identifier."
            if named_as_id(name) or (telling and 2 * distinct > len(self.rows)):
                self.doubts[_ID_LIKE].append(name)
        levels = self._encode(place)
        if spelled_alike(levels):
            self.doubts[_ALIKE].append(name)
        if not cells.textual[place] and all(level.lstrip("-").isdecimal() for level in levels):
            self.doubts[_PADDED].append(name)
        elif len(numbers):
            self.doubts[_MIXED].append(name)
        return None

    def _take_numbers(self, place: int) -> str | None:
        """The reason to set the column aside, if there is one. A mere likeness to an identifier is a warning."""
        named = self._may_name_rows(place)
        leads = place == 0 and not self._has_header
        if place in self.cells.roles.kept or not (named or leads or self._ordered[place]):
            return None
        name = self.cells.names[place]
        column = self.cells.numbers[place, self.rows]
        if self._ordered[place] and identifiers.counts_rows(column, self._file_rows):
            return "It is a row counter."
        present = column[~np.isnan(column)]
        whole = bool(np.isfinite(present).all() and (present == np.round(present)).all())
        distinct = count_distinct(present)
        unique = whole and distinct == len(present) and 2 * distinct > len(column)
        if unique and named:
            return "It is an identifier, by its name or lack of one, and is different in every row."
        if whole and distinct and named_as_id(name, or_counter=False):
            if reason := self._as_repeated_id(place, distinct, len(present)):
                return reason
            self._encode(place)
        if named_as_id(name) or (unique and len(column) >= 3 * FEWEST_TELLING_ROWS):
            self.doubts[_ID_LIKE].append(name)
        return None

    def _as_repeated_id(self, place: int, distinct: int, present: int) -> str | None:
        """The reason to set aside a column that is named as an identifier. With few values it is a category."""
        fewest = FEWEST_UNITS if names_people(self.cells.names[place]) else _FEWEST_PLACES
        if distinct < max(fewest, self.classes + 1) or 2 * present <= len(self.rows):
            return None
        if present - distinct >= _LEAST_REPEATED_SHARE * len(self.rows):
            self.repeated_ids[place] = distinct
        return f"It is an identifier, by its name and its {distinct:,} values."

    def _encode(self, place: int) -> list[str]:
        levels = levels_of(self.cells, place, self.rows)
        self.cells.numbers[place, self.rows] = levels.as_values()
        self.categories[place] = levels.names
        return levels.names

    def _is_prose(self, codes: Codes) -> bool:
        words = [word.encode() for word in self.cells.spell(codes[:: 1 + len(codes) // _GLANCED_CELLS])]
        spaces = sum(word.count(b" ") for word in words)
        size = sum(map(len, words))
        return spaces > _FREE_TEXT_SPACES * len(words) or size > _FREE_TEXT_BYTES * len(words)

    def _names_rows(self, place: int) -> bool:
        """Whether an ignored column is an identifier, by which exported rows can be matched."""
        cells = self.cells
        if place in cells.dates or not self._filled_share(place):
            return False
        if self._may_name_rows(place):
            return True
        if cells.has_words[place]:
            codes = cells.word_codes(place, self.rows)
            return count_distinct(codes) == len(self.rows) and not self._is_prose(codes)
        return bool(self._ordered[place]) and identifiers.counts_rows(cells.numbers[place, self.rows], self._file_rows)

    def _may_name_rows(self, place: int) -> bool:
        """Named as an identifier, or unnamed where R and pandas write their row names."""
        written = self.cells.names.written[place]
        if written:
            return named_as_id(written)
        return self._has_header and (place == 0 or self.cells.upload.source.format == "parquet")

    def _filled_share(self, place: int) -> float:
        filled = np.count_nonzero(~np.isnan(self.cells.numbers[place, self.rows]))
        if self.cells.has_words[place]:
            filled += np.count_nonzero(self.cells.words[place, self.rows])
        return float(filled / len(self.rows))
