"""Parquet, read by Polars."""

import io
import re

import numpy as np
import polars as pl

from featsieve.data.reading.cells import Cells, nested_column
from featsieve.data.reading.numerals import find_decimal_mark
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError

_SLICE_CELLS = 2**22
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read(upload: Upload) -> Cells:
    try:
        return _read(upload)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise TableError(f"The file cannot be read as Parquet: {cause}. Write it again, or set `format`.") from error


def _read(upload: Upload) -> Cells:
    scan = pl.scan_parquet(io.BytesIO(upload.content))
    schema = scan.collect_schema()
    cells = Cells(
        upload,
        ["" if _PANDAS_INDEX.fullmatch(name) else name for name in schema],
        scan.select(pl.len()).collect().item(),
        categorical=[place for place, dtype in enumerate(schema.values()) if dtype in (pl.Categorical, pl.Enum)],
    )
    columns = [_flat_column(cells, place, name, dtype) for place, (name, dtype) in enumerate(schema.items())]
    frame = scan.select(columns).collect()
    text = [column for column in frame.get_columns() if column.dtype == pl.String]
    upload.limits.check(bytes=sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in text))
    upload.source.decimal = upload.options.decimal or find_decimal_mark(
        cell for column in text for cell in column.head(200)
    )
    for rows in frame.iter_slices(max(1, _SLICE_CELLS // frame.width)):
        cells.add_frame(rows, np.zeros(rows.height, np.int64))
    return cells


def _flat_column(cells: Cells, place: int, name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.nth(place)
    if place in cells.roles.ignored:
        return pl.repeat(None, pl.len(), dtype=pl.Float64).alias(name)
    if dtype.is_nested():
        raise nested_column(name)
    if dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True).cast(pl.String if cells.textual[place] else pl.Float64)
    if dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if dtype.is_float():
        column = column.fill_nan(None)
    return column.cast(pl.Float64 if dtype.is_numeric() and not cells.textual[place] else pl.String)
