"""A data frame as a Parquet file, which keeps each column's type and every digit. It needs no PyArrow."""

import io
import uuid
from typing import Any

import numpy as np
import polars as pl


def as_parquet(frame: Any) -> bytes:
    """From a Polars or a pandas frame."""
    if not isinstance(frame, pl.DataFrame):
        frame = _from_pandas(frame)
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def _from_pandas(frame: Any) -> pl.DataFrame:
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise TypeError(f"Give a path, bytes, or a pandas or Polars DataFrame, not a {type(frame).__name__}.")
    # An index that says something becomes a column, to be used or set aside by the rules for files.
    is_named = any(name is not None for name in frame.index.names)
    if is_named or frame.index.inferred_type in ("datetime64", "period"):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {str(name): _series(column) for name, column in frame.items()}
    if len(columns) < len(frame.columns):
        raise ValueError("Two of the frame's columns have the same name. Rename one.")
    return pl.DataFrame(columns)


def _series(column: Any) -> pl.Series:
    """From a pandas column. One of mixed types becomes text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if column.dtype.name.startswith("period["):
        column = column.dt.start_time
    elif getattr(column.dtype, "tz", None):
        # Polars knows no zone such as +05:30.
        column = column.dt.tz_convert("UTC")
    cells = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.name == "category":
        levels = list(map(str, column.cat.categories))
        return pl.Series([None if code < 0 else levels[code] for code in column.cat.codes], dtype=pl.Categorical)
    return pl.Series([str(cell) if isinstance(cell, uuid.UUID) else cell for cell in cells], strict=False)
