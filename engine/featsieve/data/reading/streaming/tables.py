"""From a scan to its table, without the ignored columns, and sampled if that was asked for."""

import math
from collections.abc import Iterator
from typing import NoReturn

import numpy as np
import polars as pl

from featsieve.data.reading.cells import DOUBTFUL_LABEL, Cells
from featsieve.data.reading.formats.parquet import add_flat, flattened, text_bytes
from featsieve.data.reading.options import MISSING_MARKS
from featsieve.data.reading.roles import Declared, Roles
from featsieve.data.reading.streaming.sampled import Population, copy_of, read_sample
from featsieve.data.reading.streaming.sampling import Draw
from featsieve.data.reading.streaming.scan import Scan
from featsieve.data.reading.tabulate import tabulate
from featsieve.data.reading.upload import Upload
from featsieve.data.table import IgnoredColumn, Table
from featsieve.errors import TableError, TableTooLargeError

# How much of the limit on text a suggested sample aims at, since the rows read so far may be shorter than the rest.
_TEXT_HEADROOM = 0.8
_FEWEST_SAMPLED_ROWS = 10


def read_scan(upload: Upload, scan: Scan) -> Table:
    """Raises `TableTooLargeError`, with the `sample` that would fit, where the table is past the limits."""
    population = _Scanned(upload, scan)
    if upload.options.sample:
        return read_sample(population, upload)
    return population.table(None)


class _Scanned(Population):
    def __init__(self, upload: Upload, scan: Scan) -> None:
        self._upload = upload
        self._scan = scan
        self._names = scan.names()
        self._roles = Roles.of(self._names, upload, scan.declared())
        self._places = [place for place in range(len(self._names)) if place not in self._roles.ignored]
        limits = upload.limits
        limits.check(columns=len(self._places))
        self._most_rows = min(limits.rows, limits.cells // len(self._places))
        self._unlabelled = 0
        if (upload.options.sample or 0) > self._most_rows:
            self._count_rows()

    def keys(self, unit: str | None) -> Iterator[pl.DataFrame]:
        options = self._upload.options
        target = self._scan.columns[self._roles.target or 0]
        label = self._column("event", options.event) or target
        unit = self._column("row_group", unit)
        start = 0
        unlabelled = 0
        for piece in self._scan.pieces([name for name in dict.fromkeys([target, label, unit]) if name is not None]):
            rows = pl.Series(np.arange(start, start + piece.height))
            keys = pl.DataFrame({"row": rows, "label": _identities(piece[label]).fill_null(0)})
            if unit is not None:
                # A row with no unit is one by itself.
                keys = keys.with_columns(unit=_identities(piece[unit]).fill_null(rows.cast(pl.UInt64)))
            labelled = keys.filter(_is_labelled(piece[target], options.missing))
            start += piece.height
            unlabelled += piece.height - labelled.height
            yield labelled
        self._unlabelled = unlabelled

    def table(self, draw: Draw | None) -> Table:
        rows = len(draw.rows) if draw else self._count_rows()
        if rows > self._most_rows:
            self._refuse_shape(rows)
        cells = self._empty_cells(rows)
        cells.file_rows = draw.rows if draw else None
        self._fill(cells, rows)
        if draw and self._unlabelled:
            cells.upload.source.dropped_rows += self._unlabelled
            message = f"Rows with no label were dropped before the sample was drawn: {self._unlabelled:,}."
            cells.upload.add_finding("rows_dropped", message)
        table = tabulate(cells, draw.weights if draw else None)
        unread = [IgnoredColumn(name=self._names[place], reason=why) for place, why in self._roles.ignored.items()]
        place_of = {name: place for place, name in enumerate(self._names.distinct)}
        table.info.ignored = sorted([*unread, *table.info.ignored], key=lambda column: place_of.get(column.name, 0))
        return table

    def _column(self, option: str, name: str | None) -> str | None:
        """The scan's own name for the column that an option names."""
        place = self._names.find(option, name) if name else None
        return None if place is None else self._scan.columns[place]

    def _count_rows(self) -> int:
        rows = self._scan.count_rows(enough=self._most_rows)
        if rows > self._most_rows:
            self._refuse_shape(rows)
        return rows

    def _empty_cells(self, rows: int) -> Cells:
        """With no room for the ignored columns. The others keep the names that they have among all."""
        upload = copy_of(self._upload)
        upload.options = upload.options.model_copy(update={"ignore": []})
        named = self._roles.about_rows() | self._roles.kept
        written = [self._names[place] if place in named else self._names.written[place] for place in self._places]
        categorical = {index for index, place in enumerate(self._places) if place in self._roles.categorical}
        cells = Cells(upload, written, rows, Declared(categorical=categorical))
        cells.names.distinct = [self._names[place] for place in self._places]
        return cells

    def _fill(self, cells: Cells, rows: int) -> None:
        limit = self._upload.limits.bytes
        is_text_file = self._upload.source.format == "csv"
        spelled = 0
        for piece in self._scan.pieces([self._scan.columns[place] for place in self._places], cells.file_rows):
            if cells.rows + piece.height > rows:
                raise TableError("The table changed while it was being read. Try again once it is complete.")
            flat = flattened(cells, piece)
            # A text file's numbers come as text too, and are not kept so.
            spelled += text_bytes(flat[:, np.flatnonzero(cells.has_words).tolist()] if is_text_file else flat)
            if spelled > limit:
                fitting = _TEXT_HEADROOM * (cells.rows + piece.height) * limit / spelled
                _refuse("bytes", spelled, limit, fitting)
            add_flat(cells, flat)

    def _refuse_shape(self, rows: int) -> NoReturn:
        limits = self._upload.limits
        if rows > limits.rows:
            _refuse("rows", rows, limits.rows, self._most_rows)
        _refuse("cells", rows * len(self._places), limits.cells, self._most_rows)


def _refuse(what: str, size: int, limit: int, fitting_rows: float) -> NoReturn:
    advice = "Name columns in `ignore`"
    if fitting_rows >= _FEWEST_SAMPLED_ROWS:
        # Two leading digits, and no separators, so that it can be pasted.
        step = 10 ** (int(math.log10(fitting_rows)) - 1)
        advice = f"Set `sample` to {int(fitting_rows // step * step)} or less, name columns in `ignore`"
    raise TableTooLargeError(
        f"The table has at least {size:,} {what}, and the limit on {what} is {limit:,}. {advice}, or have the limit "
        "raised."
    )


def _is_labelled(target: pl.Series, missing: list[str]) -> pl.Series:
    """A doubtful label stays in the draw, as the other labels settle what it means."""
    marks = missing or [mark for mark in MISSING_MARKS if mark != DOUBTFUL_LABEL]
    absent = pl.Series(marks).cast(pl.Float64, strict=False) if target.dtype.is_numeric() else pl.Series(marks)
    identities = _identities(target)
    return identities.is_not_null() & ~identities.is_in(_identities(absent).drop_nulls().implode())


def _identities(column: pl.Series) -> pl.Series:
    """A number for each value, the same in files that give the column different types. Null for a missing one."""
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64).fill_nan(None)
    elif not column.dtype.is_nested() and column.dtype != pl.Duration:
        column = column.cast(pl.String).str.strip_chars().replace("", None)
    return column.hash().set(column.is_null(), None)
