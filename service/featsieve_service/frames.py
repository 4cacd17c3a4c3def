"""A data frame as a Parquet file, which keeps each column's type and every digit. It needs no PyArrow."""

import io
from typing import Any

import numpy as np
import polars as pl


def as_parquet(frame: Any) -> bytes:
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc") or frame.ndim != 2:
            raise TypeError(f"Give a path, bytes, or a pandas or Polars DataFrame, not a {type(frame).__name__}.")
        # An index that says something becomes a column, to be used or set aside by the rules for files.
        if any(name is not None for name in frame.index.names) or frame.index.inferred_type == "datetime64":
            frame = frame.reset_index(allow_duplicates=True)
        names = [str(name) for name in frame.columns]
        if len(set(names)) < len(names):
            raise ValueError("Two of the frame's columns have the same name. Rename one.")
        frame = pl.DataFrame({name: _series(column) for name, (_, column) in zip(names, frame.items(), strict=True)})
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def _series(column: Any) -> pl.Series:
    """From a pandas column. One of mixed types becomes text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    cells = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.name == "category":
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.Categorical)
    return pl.Series(cells, strict=False)
