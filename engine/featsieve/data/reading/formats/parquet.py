"""Parquet, read by Polars."""

import io
import re

import numpy as np
import polars as pl

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.numerals import FIRST_INEXACT, find_decimal_mark
from featsieve.data.reading.roles import Declared
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError

_SLICE_CELLS = 2**22
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read(upload: Upload) -> Cells:
    try:
        return read_typed(upload, pl.scan_parquet(io.BytesIO(upload.content)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise TableError(f"The file cannot be read as Parquet: {cause}. Write it again, or set `format`.") from error


def read_typed(upload: Upload, scan: pl.LazyFrame) -> Cells:
    schema = scan.collect_schema()
    dtypes = schema.dtypes()
    cells = Cells(
        upload,
        ["" if _PANDAS_INDEX.fullmatch(name) else name for name in schema],
        scan.select(pl.len()).collect().item(),
        Declared(categorical={place for place, dtype in enumerate(dtypes) if dtype in (pl.Categorical, pl.Enum)}),
    )
    for place, dtype in enumerate(dtypes):
        if dtype.is_nested():
            cells.note_nested(place)
    unread = cells.roles.ignored.keys() | cells.faults.keys()
    blanks = [pl.lit(None, pl.Float64).alias(name) for place, name in enumerate(schema) if place in unread]
    columns = scan.with_columns(blanks).collect().get_columns()
    frame = pl.DataFrame([_flat_column(cells, place, column) for place, column in enumerate(columns)])
    del columns
    text = [column for column in frame.get_columns() if column.dtype == pl.String]
    upload.limits.check(bytes=sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in text))
    upload.source.decimal = upload.options.decimal or find_decimal_mark(
        cell for column in text for cell in column.head(200)
    )
    for rows in frame.iter_slices(max(1, _SLICE_CELLS // frame.width)):
        cells.add_frame(rows, np.zeros(rows.height, np.int64))
    return cells


def _flat_column(cells: Cells, place: int, column: pl.Series) -> pl.Series:
    """As Float64 or String."""
    dtype, textual = column.dtype, cells.textual[place]
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String) if textual else column.cast(pl.Float64)
    if dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if dtype.is_temporal() and (dtype == pl.Duration or not textual):
        is_duration = dtype in (pl.Duration, pl.Time)
        seconds = (column.cast(pl.Duration("us")).to_physical() if is_duration else column.dt.epoch("us")) / 1e6
        if textual:
            return seconds.cast(pl.String)
        cells.dates[place] = is_duration
        return seconds
    if dtype.is_numeric() and not textual:
        numbers = column.cast(pl.Float64)
        if not (np.abs(numbers.to_numpy()) >= FIRST_INEXACT).any():
            return numbers
    return column.cast(pl.String)
