"""Making a `Table` from arrays: the last step of every reader, and the selector's way in."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.data.table import ClassCount, Feature, Table, TableInfo
from featsieve.errors import TableError
from featsieve.types import Floats, Ints

MANY_CLASSES = 20
_MOST_FRACTIONAL_CLASSES = 10
_FEWEST_ROWS_PER_CLASS = 5


class Levels(NamedTuple):
    """A column of a few distinct values."""

    names: list[str]
    """The values, sorted as numbers where all are numbers, else as text."""
    codes: Ints
    """Each row's place in `names`, or -1 where it is missing."""

    @classmethod
    def sorted(cls, names: Sequence[str | None], codes: Ints) -> "Levels":
        """From names in any order. Equal names become one, and None is missing."""
        distinct = sorted({name for name in names if name is not None})
        if as_numbers(distinct) is not None:
            distinct.sort(key=float)
        places: dict[str | None, int] = {name: place for place, name in enumerate(distinct)}
        return cls(distinct, np.array([places.get(name, -1) for name in names], np.int64)[codes])

    def as_values(self) -> Floats:
        return np.where(self.codes < 0, np.nan, self.codes)

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def as_numbers(names: Sequence[str]) -> list[float] | None:
    """The names as numbers, if every one is a finite number."""
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) and not any("_" in name for name in names) else None


def cell_text(cell: object) -> str | None:
    """A cell of any type as text, the same for 1 and 1.0. None for a missing one."""
    if isinstance(cell, float | np.floating):
        return None if math.isnan(cell) else str(cell + 0).removesuffix(".0")
    return None if cell is None else str(cell)


def listing(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short where they are many or long."""
    shown = ", ".join(repr(name if len(name) <= 80 else name[:77] + "...") for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def refuse_continuous(target: str, labels: Levels, mend: str) -> None:
    """Refuse a target whose values are measurements or names of rows, not classes."""
    classes, rows = len(labels.names), len(labels.codes)
    numbers = as_numbers(labels.names)
    thinly_spread = classes > MANY_CLASSES and rows < _FEWEST_ROWS_PER_CLASS * classes
    fractional = numbers is not None and not all(number.is_integer() for number in numbers)
    if thinly_spread or (fractional and classes > min(_MOST_FRACTIONAL_CLASSES, rows / 2)):
        raise TableError(
            f"The target {target!r} {'looks like an identifier' if numbers is None else 'is continuous'}: it has "
            f"{classes:,} distinct values in {rows:,} rows, and selection needs classes. {mend}"
        )


def assemble_table(
    names: Sequence[str],
    values: Floats,
    categories: dict[int, list[str]],
    target: str,
    labels: Levels,
    row_group: tuple[str, Levels] | None = None,
) -> Table:
    """Describe finished columns. `values` is features by rows, and no label or group is missing."""
    if len(labels.names) < 2:
        raise TableError(
            f"The target {target!r} has only one class, {listing(labels.names)}, and selection needs two or more."
        )
    features = _describe(names, values, categories)
    constant = [feature.name for feature in features if feature.constant]
    info = TableInfo(
        rows=values.shape[1],
        target=target,
        features=features,
        classes=[ClassCount(label=name, count=n) for name, n in zip(labels.names, labels.counts(), strict=True)],
        row_group=row_group[0] if row_group else None,
        row_groups=len(row_group[1].names) if row_group else None,
        warnings=[f"Constant columns, chosen only if included by name: {listing(constant, 50)}."] if constant else [],
    )
    return Table(info, values, labels.codes, categories, row_group[1].codes if row_group else None)


def _describe(names: Sequence[str], values: Floats, categories: dict[int, list[str]]) -> list[Feature]:
    missing = np.zeros(len(values), np.int64)
    for index in np.flatnonzero(np.isnan(values.min(axis=1))):
        missing[index] = np.count_nonzero(np.isnan(values[index]))
    varies = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    return [
        Feature(
            name=name,
            kind="categorical",
            missing=absent,
            constant=len(categories[index]) + bool(absent) < 2,
            categories=len(categories[index]),
        )
        if index in categories
        else Feature(name=name, kind="numeric", missing=absent, constant=not varied)
        for index, (name, absent, varied) in enumerate(zip(names, missing.tolist(), varies.tolist(), strict=True))
    ]


def table_from_arrays(X: Any, y: Any, names: Sequence[str] | None = None, groups: Any = None) -> Table:
    """A table from a NumPy array or a pandas or polars frame. Nothing is set aside: feature i is column i.

    Text and category columns become categorical, and NaN and None are missing. Features take their names from
    `names`, else from the frame, else they are x0, x1, ...
    """
    own_names = getattr(X, "columns", None)
    if own_names is None:
        X = X if isinstance(X, np.ndarray) else _array_of(X)
        if X.ndim != 2:
            raise TableError(f"X must have two dimensions, rows and features, but its shape is {X.shape}.")
        own_names = [f"x{index}" for index in range(X.shape[1])]
    names = [str(name) for name in (own_names if names is None else names)]
    rows, width = X.shape
    if not rows or not width:
        raise TableError(f"X is empty: it has {rows} rows and {width} features.")
    if len(names) != width or len(set(names)) != width:
        raise TableError(f"X has {width} features and needs as many distinct names, not {len(set(names))}.")

    values, categories = _feature_values(X)
    if np.isinf(values).any():
        column, row = np.argwhere(np.isinf(values))[0]
        raise TableError(f"X holds infinity at row index {row} of {names[column]!r}. Use NaN for a missing value.")
    labels = _complete_levels("y", y, rows)
    refuse_continuous("y", labels, "Unknown label type: bin the values, or pass class labels.")
    row_group = None if groups is None else ("groups", _complete_levels("groups", groups, rows))
    return assemble_table(names, values, categories, "y", labels, row_group)


def _feature_values(X: Any) -> tuple[Floats, dict[int, list[str]]]:
    kinds = {X.dtype} if isinstance(X, np.ndarray) else set(X.dtypes)
    if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
        return np.array(np.asarray(X, np.float64).T, order="C"), {}
    if isinstance(X, np.ndarray):
        columns = list(X.T)
    else:
        columns = X.get_columns() if hasattr(X, "get_columns") else [column for _, column in X.items()]
    values = np.empty(X.shape[::-1])
    categories = {}
    for index, column in enumerate(columns):
        cells = _array_of(column)
        declared = str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))
        if not declared and _holds_numbers(cells):
            values[index] = cells
        else:
            levels = _levels_of(cells)
            values[index], categories[index] = levels.as_values(), levels.names
    return values, categories


def _array_of(cells: Any) -> NDArray[Any]:
    array = np.asarray(cells)
    if array.dtype.kind == "c":
        raise TableError("Complex data not supported.")
    if array.dtype.kind in "biuf":
        return array
    # As objects, numbers in a list that also holds text stay numbers.
    array = np.array(cells, object)
    if hasattr(cells, "isna"):
        array[np.asarray(cells.isna())] = None
    return array


def _holds_numbers(cells: NDArray[Any]) -> bool:
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "biuf"
    return all(cell is None or (hasattr(cell, "__float__") and not isinstance(cell, str)) for cell in cells)


def _levels_of(cells: NDArray[Any]) -> Levels:
    if cells.dtype.kind == "O":
        return Levels.sorted([cell_text(cell) for cell in cells], np.arange(len(cells)))
    distinct, codes = np.unique(cells, return_inverse=True)
    return Levels.sorted([cell_text(cell) for cell in distinct], codes)


def _complete_levels(name: str, column: Any, rows: int) -> Levels:
    cells = _array_of(column)
    if cells.shape not in ((rows,), (rows, 1)):
        raise TableError(f"{name} must hold one value for each of the {rows} rows of X, but has shape {cells.shape}.")
    levels = _levels_of(cells.ravel())
    if levels.codes.min() < 0:
        raise TableError(f"{name} is missing (NaN or None) at row index {levels.codes.argmin()}. Drop such rows.")
    return levels
