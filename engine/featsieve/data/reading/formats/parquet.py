"""Columns that have types, as those of Parquet do, put into cells. `streaming/parquet.py` opens the files."""

import json
import uuid

import numpy as np
import polars as pl

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.numerals import FIRST_INEXACT, find_decimal_mark
from featsieve.data.reading.roles import Declared
from featsieve.data.reading.upload import Upload

# No more cells than this are copied in one call, which holds the GIL.
_SLICE_CELLS = 2**22
_DECIMAL_MARK_ROWS = 200
_UUID_BYTES = 16
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN_PERIOD = {"Y": 12, "A": 12, "Q": 3, "M": 1}
# pandas' names for the shorter periods, those before its version 2.2 too, and NumPy's.
_UNIT_OF_PERIOD = {"D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us", "ns": "ns"}
_UNIT_OF_PERIOD |= {"H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
# pandas counts weeks so that the one which ends on Sunday, 28 December 1969 is week 0.
_FIRST_DAY_OF_WEEK_0 = -10


def read_typed(upload: Upload, scan: pl.LazyFrame) -> Cells:
    """The cells of a frame that another library has read."""
    frame = scan.collect()
    categorical = {place for place, dtype in enumerate(frame.dtypes) if dtype in (pl.Categorical, pl.Enum)}
    cells = Cells(upload, frame.columns, frame.height, Declared(categorical=categorical))
    frame = flattened(cells, frame)
    upload.limits.check(bytes=text_bytes(frame))
    add_flat(cells, frame)
    return cells


def flattened(cells: Cells, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with each column as Float64 or String. Notes in `cells` which columns are dates, and which nested."""
    return pl.DataFrame([_flat_column(cells, place, column) for place, column in enumerate(frame.get_columns())])


def text_bytes(frame: pl.DataFrame) -> int:
    """What its text takes once spelled out. A file may hold a repeated string only once."""
    text = (column for column in frame.get_columns() if column.dtype == pl.String)
    return sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in text)


def add_flat(cells: Cells, frame: pl.DataFrame) -> None:
    """Add the rows of a `flattened` frame. The first rows settle the decimal mark."""
    source = cells.upload.source
    if not cells.rows:
        text = (column for column in frame.get_columns() if column.dtype == pl.String)
        top = (cell for column in text for cell in column.head(_DECIMAL_MARK_ROWS))
        source.decimal = cells.upload.options.decimal or source.decimal or find_decimal_mark(top)
    for rows in frame.iter_slices(max(1, _SLICE_CELLS // frame.width)):
        cells.add_frame(rows, np.zeros(rows.height, np.int64))


def plain_column(column: pl.Series) -> pl.Series:
    """With an extension type or bytes made a plain type, and a time zone's instants told in UTC."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        column = column.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return _period_starts(column, json.loads(dtype.ext_metadata() or "{}").get("freq", ""))
        return plain_column(column)
    if isinstance(dtype, pl.Binary):
        distinct = column.drop_nulls().unique()
        return column.replace_strict(distinct, list(map(bytes_as_text, distinct)), return_dtype=pl.String)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.to_physical().cast(pl.Datetime(dtype.time_unit))
    return column


def bytes_as_text(cell: bytes) -> str:
    """Text that its writer did not mark as such, else a UUID, else hexadecimal digits that no number is taken for."""
    text = cell.decode(errors="surrogateescape")
    if "".join(text.split()).isprintable():
        return text
    if len(cell) == _UUID_BYTES:
        return str(uuid.UUID(bytes=cell))
    return f"0x{cell.hex()}"


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """When each of pandas' periods begins. A frequency such as Q-MAR names the month or day that periods end with."""
    length, _, end = frequency.lstrip("0123456789").partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if length in _MONTHS_IN_PERIOD and end in ("", *_MONTHS):
        months_early = len(_MONTHS) - 1 - _MONTHS.index(end or "DEC")
        starts = (counts * _MONTHS_IN_PERIOD[length] - months_early).astype("M8[M]").astype("M8[D]")
    elif length == "W" and end in _WEEKDAYS:
        starts = (counts * len(_WEEKDAYS) + _FIRST_DAY_OF_WEEK_0 + _WEEKDAYS.index(end)).astype("M8[D]")
    elif length == "B":
        starts = np.busday_offset(np.datetime64(0, "D"), counts)
    elif length in _UNIT_OF_PERIOD:
        starts = counts.astype(f"M8[{_UNIT_OF_PERIOD[length]}]")
    else:
        return ordinals
    if starts.dtype != "M8[D]":
        starts = starts.astype("M8[us]")
    return pl.Series(ordinals.name, starts).set(ordinals.is_null(), None)


def _flat_column(cells: Cells, place: int, column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        cells.note_nested(place)
    if place in cells.faults or place in cells.roles.ignored or column.dtype == pl.Null:
        return pl.repeat(None, len(column), dtype=pl.Float64, eager=True).alias(column.name)
    dtype = column.dtype
    textual = cells.textual[place]
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String) if textual else column.cast(pl.Float64)
    if dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if dtype.is_temporal() and (dtype == pl.Duration or not textual):
        is_duration = dtype in (pl.Duration, pl.Time)
        microseconds = column.cast(pl.Duration("us")).to_physical() if is_duration else column.dt.epoch("us")
        seconds = microseconds / 1e6
        if textual:
            return seconds.cast(pl.String)
        cells.dates[place] = is_duration
        return seconds
    if dtype.is_numeric() and not textual:
        numbers = column.cast(pl.Float64)
        if not (np.abs(numbers.to_numpy()) >= FIRST_INEXACT).any():
            return numbers
    return column.cast(pl.String)
