"""A pandas or polars frame as cells, so that the rules for files hold for it. Neither library is imported for that."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.building import is_declared_categorical, row_columns_of, target_of
from featsieve.data.levels import as_seconds
from featsieve.data.reading.cells import Cells, batches
from featsieve.data.reading.features import sorted_times
from featsieve.data.reading.numerals import FIRST_INEXACT, find_decimal_mark
from featsieve.data.reading.options import Limits, ReadOptions
from featsieve.data.reading.roles import Declared
from featsieve.data.reading.tabulate import table_of
from featsieve.data.reading.upload import Upload
from featsieve.data.table import Source, Table
from featsieve.errors import TableError
from featsieve.types import Floats

_NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, sys.maxsize))


def read_frame(X: Any, y: Any, options: ReadOptions, groups: Any, weights: Any) -> tuple[Table, list[int]]:
    rows, width = X.shape
    if not rows or not width:
        raise TableError(f"X is empty: it has {rows} rows and {width} features.")
    for name, vector in (("y", y), ("groups", groups), ("sample_weight", weights)):
        _refuse_reordering(X, name, vector)
    for option, name, vector in (("row_group", "groups", groups), ("row_weight", "sample_weight", weights)):
        if vector is not None and getattr(options, option):
            raise TableError(f"Give `{option}` or `{name}`, not both.")
    target, about_rows = target_of(y, rows, options.task), row_columns_of(groups, weights, rows)
    cells = _cells_of(X, options.model_copy(update={"target": None}))
    table, places = table_of(cells, np.arange(rows), target, about_rows)
    if getattr(_index(X), "inferred_type", "") == "datetime64" and table.groups is None and table.order is None:
        table = _ordered_by_index(table, as_seconds(_as_array(X.index)))
    return table, places


def _index(vector: Any) -> Any:
    """Only pandas has one. A list's `index` is a method."""
    return vector.index if hasattr(vector, "iloc") else None


def _refuse_reordering(X: Any, name: str, vector: Any) -> None:
    ours, theirs = _index(X), _index(vector)
    if ours is None or theirs is None or len(ours) != len(theirs) or ours.equals(theirs):
        return
    if ours.isin(theirs).all() and theirs.isin(ours).all():
        raise TableError(
            f"The index of {name} is that of X in another order, so their rows may not match. Pass "
            f"{name}.loc[X.index] to match them by index, or {name}.to_numpy() to match them by position."
        )


def _ordered_by_index(table: Table, seconds: Floats) -> Table:
    if (times := sorted_times(seconds)) is None:
        return table
    table.info.row_order = "index"
    table.info.warnings.append(
        "The dates in X's index are sorted, so it was taken as `row_order`: folds test on later rows than they train "
        "on. To prevent that, drop the index."
    )
    return replace(table, order=times)


def _cells_of(X: Any, options: ReadOptions) -> Cells:
    names, dtypes = list(map(str, X.columns)), list(X.dtypes)
    by_place = X.iloc if hasattr(X, "iloc") else X
    plain = np.array([is_plain_number(dtype) for dtype in dtypes])
    others = {place: by_place[:, place] for place in np.flatnonzero(~plain).tolist()}
    categorical = {place for place, column in others.items() if is_declared_categorical(column)}
    # A frame's columns have types and names, as Parquet's do.
    upload = Upload(b"", options, _NO_LIMITS, Source(format="parquet"))
    cells = Cells(upload, names, len(X), Declared(categorical=categorical, needs_target=False))
    if len(set(names)) == len(names) and all(names):
        cells.names.distinct = cells.names.written = names
    span = cells.extend(np.zeros(len(X), np.int64))

    if len(places := np.flatnonzero(plain)):
        block = (X if plain.all() else by_place[:, places.tolist()]).to_numpy()
        cells.put_numbers(places, span, np.asarray(block, np.float64).T)
        reach = np.fmax(np.fmax.reduce(cells.numbers, axis=1), -np.fmin.reduce(cells.numbers, axis=1))
        spelled = np.flatnonzero(plain & (cells.textual | (reach >= FIRST_INEXACT)))
        others |= {place: by_place[:, place] for place in spelled.tolist()}
    objects = {}
    for place, column in others.items():
        typed = _as_array(column)
        if typed.dtype.kind in "mM" and not cells.textual[place]:
            cells.numbers[place], cells.dates[place] = as_seconds(typed), typed.dtype.kind == "m"
        elif typed.dtype.kind in "mM":
            objects[place] = typed.astype(f"{typed.dtype.kind}8[us]").astype(object)
        else:
            objects[place] = _objects(column)
    upload.source.decimal = options.decimal or find_decimal_mark(
        cell for column in objects.values() for cell in column[:200]
    )
    for batch in batches(objects, len(X)):
        cells.put_objects(np.array(batch), span, np.array([objects[place] for place in batch]).T)
    return cells


def _as_array(column: Any) -> NDArray[Any]:
    """Left to itself, pandas makes objects of dates with a time zone."""
    return np.asarray(column, "M8[us]" if getattr(column.dtype, "tz", None) else None)


def _objects(column: Any) -> NDArray[np.object_]:
    """Through a list, so that whole numbers beside missing ones keep every digit."""
    if np.iscomplexobj(np.asarray(column[:0])):
        raise TableError("Complex data not supported.")
    cells = np.fromiter(column.to_list(), object, len(column))
    if hasattr(column, "isna"):
        cells[np.asarray(column.isna())] = None
    return cells


def is_plain_number(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biuf"
    return hasattr(dtype, "is_float") and (dtype.is_float() or dtype.is_integer() or str(dtype) == "Boolean")
