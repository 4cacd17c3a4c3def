"""A pandas or polars frame as cells, so that the rules for files hold for it. Neither library is imported for that."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.building import Named, is_declared_categorical, is_structured, numbers_of, row_columns_of, target_of
from featsieve.data.events import possible_events
from featsieve.data.levels import as_numbers, as_seconds, cell_text
from featsieve.data.reading.cells import Cells, batches
from featsieve.data.reading.formats.parquet import bytes_as_text
from featsieve.data.reading.labels import read_survival, read_target
from featsieve.data.reading.numerals import FIRST_INEXACT, find_decimal_mark
from featsieve.data.reading.options import Limits, ReadOptions
from featsieve.data.reading.roles import Declared
from featsieve.data.reading.rows import label_codes
from featsieve.data.reading.structure.keys import IndexLevels
from featsieve.data.reading.tabulate import about_formatted_numbers, table_of
from featsieve.data.reading.units import look_like_quantities
from featsieve.data.reading.upload import Upload
from featsieve.data.table import Source, Table
from featsieve.data.target_column import TargetColumn
from featsieve.errors import TableError
from featsieve.types import Ints

_NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, sys.maxsize))
_GLANCED_CELLS = 200


def read_frame(X: Any, y: Any, options: ReadOptions, groups: Any, weights: Any) -> tuple[Table, list[int]]:
    """The frame's table, and each feature's place among its columns. `read_y` prepares a `y` that may be text."""
    rows, width = X.shape
    if not rows or not width:
        raise TableError(f"X is empty: it has {rows} rows and {width} features.")
    for name, vector in (("y", y), ("groups", groups), ("sample_weight", weights)):
        refuse_reordering(X, name, vector)
    for option, name, vector in (("row_group", "groups", groups), ("row_weight", "sample_weight", weights)):
        if vector is not None and getattr(options, option):
            raise TableError(f"Give `{option}` or `{name}`, not both.")
    if is_structured(y) and options.event:
        raise TableError("Give `event` or a structured y, not both.")
    about_rows = row_columns_of(groups, weights, rows)
    # The cells know of a task only if it is that of their `event`.
    cells = _cells_of(X, options.model_copy(update={"target": None, "task": options.task if options.event else None}))
    if options.event:
        times = y.labels if isinstance(y, TargetColumn) else numbers_of("y", y, rows)
        target = read_survival(cells, np.arange(rows), "y", times)
    elif isinstance(y, TargetColumn):
        target = y
    else:
        target = target_of(y, rows, options.task)
    if not options.missing:
        target.refuse_a_code()
    table, places = table_of(cells, np.arange(rows), target, about_rows, index=_index_levels(X))
    table.info.add_findings(possible_events(table, str(getattr(y, "name", ""))))
    return table, places


def read_y(y: Any, options: ReadOptions) -> tuple[Any, Ints | None]:
    """A numeric `y` as a `TargetColumn`, with its text as numbers and without the rows that it marks as missing.

    Also returns the places of the rows that are left, or None if all are. Any other `y` is returned as it is.
    """
    if options.task == "classification" or is_structured(y) or is_declared_categorical(y) or np.ndim(y) != 1:
        return y, None
    labels = np.asarray(y)
    if labels.dtype.kind == "O" and hasattr(y, "to_list"):
        labels = _objects(y)
    is_text = labels.dtype.kind in "OU" and any(isinstance(label, str) for label in labels[:_GLANCED_CELLS])
    texts = list(map(cell_text, labels[:_GLANCED_CELLS].tolist()))
    if not (is_text or options.missing) or not look_like_quantities([text for text in texts if text]):
        return y, None

    source = Source(format="parquet", decimal=options.decimal or find_decimal_mark(labels[:_GLANCED_CELLS]))
    # A zero that is listed is about the features: nobody writes an unknown amount or count so.
    marks = ["" if as_numbers([mark]) == [0] else mark for mark in options.missing]
    reading = ReadOptions(task="regression" if options.event else options.task, missing=marks)
    cells = Cells(Upload(b"", reading, _NO_LIMITS, source), ["y"], len(labels), Declared(target=0))
    cells.add_rows((0, [label]) for label in labels.tolist())
    rows = np.flatnonzero(label_codes(cells, 0))
    if not len(rows):
        raise TableError("y is missing in every row.")
    target = read_target(cells, 0, rows)
    if target.classes:
        return y, None
    target.findings[:0] = about_formatted_numbers(cells, {0})
    return target, None if len(rows) == len(labels) else rows


def _index(vector: Any) -> Any:
    """Only pandas has one. A list's `index` is a method."""
    return vector.index if hasattr(vector, "iloc") else None


def refuse_reordering(X: Any, name: str, vector: Any) -> None:
    """Raises if a pandas vector has the rows of X in another order."""
    ours = _index(X)
    theirs = _index(vector)
    if ours is None or theirs is None or len(ours) != len(theirs) or ours.equals(theirs):
        return
    if ours.isin(theirs).all() and theirs.isin(ours).all():
        raise TableError(
            f"The index of {name} is that of X in another order, so their rows may not match. Pass "
            f"{name}.loc[X.index] to match them by index, or {name}.to_numpy() to match them by position."
        )


def _index_levels(X: Any) -> IndexLevels:
    """A lone index that is not of dates mostly just numbers the rows."""
    index = _index(X)
    if index is None or (index.nlevels == 1 and index.inferred_type not in ("datetime64", "period")):
        return []
    unnamed = ["index"] if index.nlevels == 1 else [f"level_{level}" for level in range(index.nlevels)]
    return [
        Named(str(index.names[level] or name), _as_array(index.get_level_values(level)))
        for level, name in enumerate(unnamed)
    ]


def _cells_of(X: Any, options: ReadOptions) -> Cells:
    names = list(map(str, X.columns))
    by_place = X.iloc if hasattr(X, "iloc") else X
    plain = np.array([is_plain_number(dtype) for dtype in X.dtypes])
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
            cells.numbers[place] = as_seconds(typed)
            cells.dates[place] = typed.dtype.kind == "m"
        elif typed.dtype.kind in "mM":
            objects[place] = typed.astype(f"{typed.dtype.kind}8[us]").astype(object)
        else:
            objects[place] = _objects(column)
    upload.source.decimal = options.decimal or find_decimal_mark(
        cell for column in objects.values() for cell in column[:_GLANCED_CELLS]
    )
    for batch in batches(objects, len(X)):
        cells.put_objects(np.array(batch), span, np.array([objects[place] for place in batch]).T)
    return cells


def _as_array(column: Any) -> NDArray[Any]:
    """Left to itself, pandas makes objects of periods, and of dates with a time zone."""
    if str(column.dtype).startswith("period"):
        column = column.array.to_timestamp()
    return np.asarray(column, "M8[us]" if getattr(column.dtype, "tz", None) else None)


def _objects(column: Any) -> NDArray[np.object_]:
    """Through a list, so that whole numbers beside missing ones keep every digit."""
    if np.iscomplexobj(np.asarray(column[:0])):
        raise TableError("Complex data not supported.")
    cells = np.fromiter(column.to_list(), object, len(column))
    if hasattr(column, "isna"):
        cells[np.asarray(column.isna())] = None
    if isinstance(next((cell for cell in cells if cell is not None), None), bytes):
        cells[:] = [bytes_as_text(cell) if isinstance(cell, bytes) else cell for cell in cells]
    return cells


def is_plain_number(dtype: Any) -> bool:
    """Whether a column of this pandas or polars type turns into floats as it is."""
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biuf"
    return hasattr(dtype, "is_float") and (dtype.is_float() or dtype.is_integer() or str(dtype) == "Boolean")
