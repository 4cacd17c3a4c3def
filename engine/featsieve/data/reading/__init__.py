"""Reading a labelled table from a file's bytes."""

import io
import json
from typing import Any

from featsieve.data.building import table_from_arrays
from featsieve.data.reading.options import DEFAULT_LIMITS, JsonTable, Limits, ReadOptions
from featsieve.data.table import Table
from featsieve.errors import TableError

__all__ = ["JsonTable", "Limits", "ReadOptions", "read_json_body", "read_table"]


def read_table(content: bytes, filename: str | None, options: ReadOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    import polars as pl

    limits.check(bytes=len(content))
    if options.format == "json":
        return read_json_body(content, limits)[0]
    frame = pl.read_csv(io.BytesIO(content), infer_schema_length=None)
    if options.target is None or options.target not in frame.columns:
        raise TableError(f"Set `target` to one of the columns: {frame.columns}.")
    groups = frame[options.row_group] if options.row_group else None
    features = frame.drop(options.target, *options.ignore, *filter(None, [options.row_group]))
    table = table_from_arrays(features, frame[options.target], groups=groups)
    table.info.target, table.info.row_group = options.target, options.row_group
    return table


def read_json_body(content: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[Table, dict[str, Any]]:
    limits.check(bytes=len(content))
    try:
        body = json.loads(content)
        X, y = body.pop("X"), body.pop("y")
    except (ValueError, KeyError) as error:
        raise TableError(f"The body needs `X` and `y`: {error}") from error
    return table_from_arrays(X, y, body.pop("features", None)), body
