"""From a file's cells to its table: which columns are features, and of what kind."""

import re
from collections import defaultdict

import numpy as np

from featsieve.data.building import RowColumns, assemble_table
from featsieve.data.levels import cell_text
from featsieve.data.reading import leaks
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.columns import count_distinct, is_categorical, levels_of, refuse_stray, spelled_alike
from featsieve.data.reading.labels import read_target
from featsieve.data.reading.rows import choose_rows, read_groups
from featsieve.data.table import IgnoredColumn, Table
from featsieve.data.wording import listing
from featsieve.errors import TableError
from featsieve.types import Floats, Ints

_KEEP = "Name it in `keep` to use it."
_MIXED = "Columns of both numbers and words, read as categorical"
_ALIKE = "Columns with categories that are spelled almost alike, and are kept apart"
_DATES = "Columns of dates, read as categories in no order"
_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}\b|[A-Za-z]{3,9} \d{1,2}, \d{4}")
_ID_LIKE = "Columns that may be identifiers, to name in `ignore` or `row_group` if they are"
_UNNAMED = "Columns with no name, named by their number"
_RENAMED = "Columns whose name an earlier column has, renamed"


def tabulate(cells: Cells) -> Table:
    """Takes over the memory of `cells`, which is of no use afterwards."""
    upload, roles = cells.upload, cells.roles
    rows = choose_rows(cells)
    target, groups = read_target(cells, rows), read_groups(cells, rows)
    features = _Features(cells, rows)
    for place in range(len(cells.names)):
        if place not in (roles.target, roles.row_group):
            features.consider(place)
    if not features.places:
        aside = " ".join(f"{column.name!r}: {column.reason}" for column in features.ignored[:5])
        raise TableError(f"The table has no feature beside its target. {aside or 'Check `delimiter`.'}")

    names = [cells.names[place] for place in features.places]
    table = assemble_table(names, features.values(), features.categories, target, RowColumns(groups))
    warnings = upload.warnings + [f"{doubt}: {listing(columns)}." for doubt, columns in features.doubts.items()]
    if cells.formatted_example:
        text, number = cells.formatted_example
        warnings.append(f"Formatted numbers were read by their value, such as {text!r} as {cell_text(number)}.")
    if target.classes[1:] and (giveaways := leaks.giveaways(table)):
        warnings.append(
            f"Columns that each alone give the class away: {listing(giveaways, 50)}. "
            "If one is derived from the label or unknown when predicting, name it in `ignore`."
        )
    table.info.warnings[:0] = warnings
    table.info.ignored, table.info.source = features.ignored, upload.source
    return table


class _Features:
    """The columns considered so far, sorted into features and those set aside."""

    def __init__(self, cells: Cells, rows: Ints) -> None:
        self.cells, self.rows = cells, rows
        self.places: list[int] = []
        self.categories: dict[int, list[str]] = {}
        self.ignored: list[IgnoredColumn] = []
        self.doubts: dict[str, list[str]] = defaultdict(list)
        self._ordered = leaks.steadily_ordered(cells.numbers, rows)
        self._has_header = cells.upload.source.header is not False
        self._last_filled = next(place for place in reversed(range(len(cells.names))) if self._filled_share(place))

    def consider(self, place: int) -> None:
        cells = self.cells
        name, written = cells.names[place], cells.names.written[place]
        filled = 1.0 if written else self._filled_share(place)
        if place in cells.roles.ignored:
            reason: str | None = "Named in `ignore`."
        elif not filled and (self._has_header or place > self._last_filled):
            return
        elif filled < 0.5 and self._has_header and place not in cells.roles.kept:
            reason = f"It has no name and is mostly empty, like notes beside a table. {_KEEP}"
        elif cells.textual[place] or (cells.has_words[place] and is_categorical(cells, place, self.rows)):
            reason = self._take_categorical(place)
        else:
            reason = self._check_numeric(place)
        if reason:
            self.ignored.append(IgnoredColumn(name=name, reason=reason))
            return
        self.places.append(place)
        if name != written and self._has_header:
            self.doubts[_RENAMED if written else _UNNAMED].append(name)

    def values(self) -> Floats:
        """The features' cells, moved to the front of the array that they were read into."""
        numbers, rows = self.cells.numbers, self.rows
        values = numbers.reshape(-1)[: len(self.places) * len(rows)].reshape(len(self.places), -1)
        every_row = len(rows) == numbers.shape[1]
        for index, place in enumerate(self.places):
            if not every_row or index != place:
                values[index] = numbers[place] if every_row else numbers[place, rows]
        infinite = np.isinf(np.fmin.reduce(values, axis=1)) | np.isinf(np.fmax.reduce(values, axis=1))
        for index in np.flatnonzero(infinite)[:1]:
            found = np.flatnonzero(np.isinf(values[index]))
            refuse_stray(self.cells, self.places[index], rows[found[0]], str(values[index, found[0]]), len(found))
        return values

    def _take_categorical(self, place: int) -> str | None:
        """Turn the column into codes, or give the reason to set it aside."""
        cells, name = self.cells, self.cells.names[place]
        codes, numbers = cells.word_codes(place, self.rows), cells.numbers[place, self.rows]
        codes, numbers = codes[codes > 0], numbers[~np.isnan(numbers)]
        present, distinct = len(codes) + len(numbers), count_distinct(codes) + count_distinct(numbers)
        telling = len(self.rows) >= leaks.FEWEST_TELLING_ROWS or self._may_name_rows(place)
        chosen = place in cells.roles.kept or cells.textual[place]
        if distinct == present and 2 * present > len(self.rows) and telling and not chosen:
            return f"Its text is different in every row, like an identifier. {_KEEP}"
        if distinct > (limit := cells.upload.limits.categories):
            raise TableError(
                f"The text column {name!r} has {distinct:,} distinct values, and the limit on categories is "
                f"{limit:,}. Name it in `ignore` or `row_group`, or turn it into numbers."
            )
        levels = levels_of(cells, place, self.rows)
        cells.numbers[place, self.rows] = levels.as_values()
        self.categories[len(self.places)] = levels.names
        if spelled_alike(levels.names):
            self.doubts[_ALIKE].append(name)
        if levels.names and all(map(_DATE.match, levels.names)) and not chosen:
            self.doubts[_DATES].append(name)
        if len(numbers):
            self.doubts[_MIXED].append(name)
        if not chosen and (leaks.named_as_id(name) or (telling and 2 * distinct > len(self.rows))):
            self.doubts[_ID_LIKE].append(name)
        return None

    def _check_numeric(self, place: int) -> str | None:
        """The reason to set the column aside, if there is one. A mere likeness to an identifier is a warning."""
        named = self._may_name_rows(place)
        leads = place == 0 and not self._has_header
        if place in self.cells.roles.kept or not (named or leads or self._ordered[place]):
            return None
        column = self.cells.numbers[place, self.rows]
        if self._ordered[place] and leaks.counts_rows(column, self.rows):
            return f"It is a row counter. {_KEEP}"
        name = self.cells.names[place]
        distinct = leaks.distinct_whole_numbers(column)
        if distinct and named:
            return f"It is an identifier, by its name or lack of one, and is different in every row. {_KEEP}"
        if leaks.named_as_id(name) or (distinct and len(column) >= 3 * leaks.FEWEST_TELLING_ROWS):
            self.doubts[_ID_LIKE].append(name)
        return None

    def _may_name_rows(self, place: int) -> bool:
        """Named as an identifier, or unnamed where R and pandas write their row names."""
        written = self.cells.names.written[place]
        if written:
            return leaks.named_as_id(written)
        return self._has_header and (place == 0 or self.cells.upload.source.format == "parquet")

    def _filled_share(self, place: int) -> float:
        filled = np.count_nonzero(~np.isnan(self.cells.numbers[place, self.rows]))
        if self.cells.has_words[place]:
            filled += np.count_nonzero(self.cells.words[place, self.rows])
        return float(filled / len(self.rows))
