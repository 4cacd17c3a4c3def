"""Making a `Table` from arrays: the last step of every reader, and the selector's way in for all but frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from featsieve.data.events import survival_target
from featsieve.data.levels import Levels, as_numbers, cell_text
from featsieve.data.outliers import find_outliers
from featsieve.data.sparse import SparseValues
from featsieve.data.table import Feature, Kind, Table, TableInfo
from featsieve.data.target_column import Locate, TargetColumn, by_index, decide_target, is_thin
from featsieve.errors import TableError
from featsieve.findings import about_columns
from featsieve.targets import Survival, Task
from featsieve.types import Floats, Ints

Column = TypeVar("Column")
_KIND_OF_DTYPE: dict[str, Kind] = {"S": "categorical", "M": "date", "m": "date"}


class Named(NamedTuple, Generic[Column]):
    """A column with its name."""

    name: str
    cells: Column


@dataclass
class RowColumns:
    """The columns that describe the rows and are no features. Each is as the field of `Table` that it fills."""

    groups: Named[Ints] | None = None
    order: Named[Floats] | None = None
    weights: Named[Floats] | None = None
    identifiers: dict[str, NDArray[Any]] = field(default_factory=dict)


def assemble_table(
    names: Sequence[str],
    values: Floats | SparseValues,
    categories: dict[int, list[str]],
    target: TargetColumn,
    rows: RowColumns | None = None,
    dates: Mapping[int, bool] | None = None,
    units: Mapping[int, str] | None = None,
) -> Table:
    """Describe finished columns. `values` is features by rows. `dates` says of each date whether it is a duration."""
    rows = rows or RowColumns()
    features = _describe(names, values, categories, dates or {}, units or {})
    measured = np.flatnonzero([feature.kind == "numeric" and not feature.constant for feature in features])
    target = target.settled(values, measured)
    constant = [feature.name for feature in features if feature.constant]
    wild = [feature.name for feature in features if feature.outliers]
    info = TableInfo(
        rows=values.shape[1],
        target=target.name,
        task=target.task,
        features=features,
        classes=target.classes,
        as_classes=target.as_classes,
        target_scale=target.scale,
        least_target=float(target.labels.min()) if target.scale else None,
        event=target.event,
        events=int(Survival.events(target.labels).sum()) if target.event else None,
        row_group=rows.groups.name if rows.groups else None,
        row_groups=int(rows.groups.cells.max()) + 1 if rows.groups else None,
        row_order=rows.order.name if rows.order else None,
        row_weight=rows.weights.name if rows.weights else None,
        mean_weight=float((rows.weights.cells / len(rows.weights.cells)).sum()) if rows.weights else None,
        nonzeros=len(values.cells) if isinstance(values, SparseValues) else None,
        identifiers={name: _KIND_OF_DTYPE.get(cells.dtype.kind, "numeric") for name, cells in rows.identifiers.items()},
        findings=[
            *target.findings,
            *about_columns("constant_columns", "Constant columns, chosen only if included by name", constant),
            *about_columns(
                "wild_cells",
                "Columns with a few cells far from all the others",
                wild,
                "If such a cell stands for no value, as -9999 may, list it in `missing`.",
            ),
        ],
    )
    return Table(
        info,
        values,
        target.labels,
        categories,
        groups=rows.groups.cells if rows.groups else None,
        order=rows.order.cells if rows.order else None,
        weights=rows.weights.cells if rows.weights else None,
        identifiers=rows.identifiers,
    )


def _describe(
    names: Sequence[str],
    values: Floats | SparseValues,
    categories: dict[int, list[str]],
    dates: Mapping[int, bool],
    units: Mapping[int, str],
) -> list[Feature]:
    missing, lowest, highest = _extents(values)
    varies = lowest < highest
    coded = list(categories)
    varies[coded] |= (missing[coded] > 0) & (missing[coded] < values.shape[1])
    measured = varies.copy()
    measured[coded] = False
    wild = find_outliers(values, measured, lowest, highest)
    kinds: dict[int, Kind] = dict.fromkeys(dates, "date")
    kinds.update(dict.fromkeys(categories, "categorical"))
    return [
        Feature(
            name=name,
            kind=kinds.get(index, "numeric"),
            missing=absent,
            constant=not varied,
            categories=len(categories[index]) if index in categories else None,
            outliers=outliers,
            duration=dates.get(index, False),
            unit=units.get(index) or None,
        )
        for index, (name, absent, varied, outliers) in enumerate(
            zip(names, missing.tolist(), varies.tolist(), wild.tolist(), strict=True)
        )
    ]


def _extents(values: Floats | SparseValues) -> tuple[Ints, Floats, Floats]:
    """Each feature's count of missing cells, and its least and greatest value."""
    if isinstance(values, SparseValues):
        zero = np.where(np.diff(values.starts) < values.height, 0, np.nan)
        lowest = np.fmin(values.reduce(np.fmin, values.cells, 0), zero)
        highest = np.fmax(values.reduce(np.fmax, values.cells, 0), zero)
        return values.reduce(np.add, np.isnan(values.cells).astype(np.int64), 0), lowest, highest
    missing = np.zeros(len(values), np.int64)
    lowest = values.min(axis=1)
    for index in np.flatnonzero(np.isnan(lowest)):
        missing[index] = np.count_nonzero(np.isnan(values[index]))
        lowest[index] = np.fmin.reduce(values[index])
    return missing, lowest, np.fmax.reduce(values, axis=1)


def checked_weights(name: str, weights: Floats, locate: Locate) -> Named[Floats]:
    """Raises unless each is a number from 0, and some are above it."""
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        found = "missing" if np.isnan(weights[bad[0]]) else f"{weights[bad[0]]:g}"
        raise TableError(f"The weight {name!r} is {found} in {locate(bad[0])}. Give every row a weight of 0 or more.")
    if not weights.any():
        raise TableError(f"The weight {name!r} is zero in every row. Some weights must be above zero.")
    return Named(name, weights)


def table_from_arrays(
    X: Any,
    y: Any,
    names: Sequence[str] | None = None,
    groups: Any = None,
    *,
    weights: Any = None,
    task: Task | None = None,
) -> Table:
    """A table from an array or a SciPy sparse matrix. Nothing is set aside: feature i is column i.

    Columns that hold text become categorical, and NaN and None are missing. Features take their names from `names`,
    else they are x0, x1, ... Without a `task`, `y` decides. Survival times come as scikit-survival's structured array.
    """
    is_sparse = hasattr(X, "tocsc")
    X = X if is_sparse or isinstance(X, np.ndarray) else _array_of(X)
    if X.ndim != 2:
        raise TableError(f"X must have two dimensions, rows and features, but its shape is {X.shape}.")
    rows, width = X.shape
    names = [f"x{index}" for index in range(width)] if names is None else list(map(str, names))
    if not rows or not width:
        raise TableError(f"X is empty: it has {rows} rows and {width} features.")
    if len(names) != width or len(set(names)) != width:
        raise TableError(f"X has {width} features and needs as many distinct names, not {len(set(names))}.")

    values, categories = (SparseValues.of(_real(X)), {}) if is_sparse else _feature_values(X)
    _refuse_infinity(names, values)
    return assemble_table(names, values, categories, target_of(y, rows, task), row_columns_of(groups, weights, rows))


def target_of(y: Any, rows: int, task: Task | None) -> TargetColumn:
    """The target from a vector that a caller passes beside X."""
    if task not in (None, *get_args(Task)):
        raise TableError(f"`task` must be one of {', '.join(get_args(Task))}, not {task!r}.")
    if is_structured(y):
        return _survival_of(y, rows, task)
    if task == "survival":
        raise TableError("The task survival needs `event`, or a structured y of event flags and times.")
    cells = _complete_vector("y", y, rows)
    if _holds_numbers(cells):
        numbers = cells.astype(np.float64)
        if np.isinf(numbers).any():
            raise TableError(f"y holds infinity at row index {np.isinf(numbers).argmax()}. Drop such rows.")
        declared: Task | None = "classification" if is_declared_categorical(y) else None
        return decide_target("y", numbers, lambda: _levels_of(cells), task or declared)
    levels = _levels_of(cells)
    if task == "regression":
        if (values := as_numbers(levels.names)) is None:
            raise TableError("y holds text, and regression needs numbers.")
        return TargetColumn.of_numbers("y", np.array(values)[levels.codes])
    if not (task or is_declared_categorical(y)) and is_thin(len(levels.names), rows):
        raise TableError(
            f"y looks like an identifier: it is text with {len(levels.names):,} distinct values in {rows:,} rows. "
            "Pass numbers or class labels, or set `task`."
        )
    return TargetColumn.of_classes("y", levels)


def is_structured(y: Any) -> bool:
    """Whether it is an array with named fields, as scikit-survival's targets are."""
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def _survival_of(y: NDArray[Any], rows: int, task: Task | None) -> TargetColumn:
    fields = y.dtype.names or ()
    if task not in (None, "survival"):
        raise TableError(f"A structured y holds survival times, so `task` cannot be {task}.")
    if len(fields) != 2:
        raise TableError(f"A structured y needs two fields, the event flag and then the time, not {len(fields)}.")
    event, time = reversed(fields) if y.dtype[1].kind == "b" else fields
    flag = _levels_of(_complete_vector(f"y[{event!r}]", y[event], rows))
    return survival_target(time, numbers_of(f"y[{time!r}]", y[time], rows), event, flag)


def numbers_of(name: str, vector: Any, rows: int) -> Floats:
    """A vector that a caller passes beside X, which must hold a number for each row."""
    cells = _complete_vector(name, vector, rows)
    if not _holds_numbers(cells):
        raise TableError(f"{name} must hold numbers.")
    return cells.astype(np.float64)


def row_columns_of(groups: Any, weights: Any, rows: int) -> RowColumns:
    """From the vectors that a caller passes beside X, either of which may be None."""
    columns = RowColumns()
    if groups is not None:
        columns.groups = Named("groups", _levels_of(_complete_vector("groups", groups, rows)).codes)
    if weights is not None:
        columns.weights = checked_weights("sample_weight", numbers_of("sample_weight", weights, rows), by_index)
    return columns


def _refuse_infinity(names: Sequence[str], values: Floats | SparseValues) -> None:
    infinite = np.isinf(values.cells if isinstance(values, SparseValues) else values)
    if infinite.any():
        first = int(infinite.argmax())
        if isinstance(values, SparseValues):
            column = int(np.searchsorted(values.starts, first, "right")) - 1
            row = values.rows[first]
        else:
            column, row = divmod(first, values.shape[1])
        raise TableError(f"X holds infinity at row index {row} of {names[column]!r}. Use NaN for a missing value.")


def _feature_values(X: NDArray[Any]) -> tuple[Floats, dict[int, list[str]]]:
    if X.dtype.kind in "biuf":
        return np.array(X.T, np.float64, order="C"), {}
    values = np.empty(X.shape[::-1])
    categories = {}
    for index, column in enumerate(X.T):
        cells = _array_of(column)
        if _holds_numbers(cells):
            values[index] = cells
        else:
            levels = _levels_of(cells)
            values[index] = levels.as_values()
            categories[index] = levels.names
    return values, categories


def is_declared_categorical(column: Any) -> bool:
    """Whether its pandas or polars type says so."""
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))


def _real(array: Column) -> Column:
    if np.iscomplexobj(array):  # type: ignore[arg-type]
        raise TableError("Complex data not supported.")
    return array


def _array_of(cells: Any) -> NDArray[Any]:
    array = _real(np.asarray(cells))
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
    return Levels.of_numbers(cells)


def _complete_vector(name: str, column: Any, rows: int) -> NDArray[Any]:
    cells = _array_of(column)
    if cells.shape not in ((rows,), (rows, 1)):
        raise TableError(f"{name} must hold one value for each of the {rows} rows of X, but has shape {cells.shape}.")
    cells = cells.ravel()
    missing = cells != cells
    if cells.dtype.kind == "O":
        missing |= [cell is None for cell in cells]
    if missing.any():
        raise TableError(f"{name} is missing (NaN or None) at row index {missing.argmax()}. Drop such rows.")
    return cells
