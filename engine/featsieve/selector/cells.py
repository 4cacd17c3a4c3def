"""Rows and columns of X as it came: an array, a sparse matrix, or a pandas or Polars frame."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from featsieve.types import Ints


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def _is_pandas(X: Any) -> bool:
    return hasattr(X, "iloc")


def library_of(X: Any) -> str | None:
    """The module that makes such a frame. None where X is no frame."""
    if not is_frame(X):
        return None
    return "pandas" if _is_pandas(X) else "polars"


def rows_of(X: Any, rows: Ints) -> Any:
    return X.take(rows) if _is_pandas(X) else X[rows]


def columns_of(X: Any, places: Ints) -> Any:
    if _is_pandas(X):
        return X.take(places, axis=1)
    if is_frame(X):
        return X[:, places.tolist()]
    return X[:, places].tocsr() if is_sparse(X) else X[:, places]


def column_of(X: Any, place: int) -> Any:
    """Of a frame or an array."""
    return X.iloc[:, place] if _is_pandas(X) else X[:, place]


def with_column(X: Any, place: int, column: Any) -> Any:
    """A copy of a frame or an array, with these cells in that place."""
    if _is_pandas(X):
        changed = X.copy(deep=False)
        changed.isetitem(place, column.set_axis(X.index))
        return changed
    if is_frame(X):
        return X.with_columns(column.alias(X.columns[place]))
    changed = X.copy()
    changed[:, place] = column
    return changed


def with_gaps_as_text(X: Any, place: int) -> Any:
    """X, with the text "nan" in the missing cells of one column."""
    column = column_of(X, place)
    if _is_pandas(X):
        return with_column(X, place, column.astype(object).fillna("nan")) if column.hasnans else X
    if is_frame(X):
        return with_column(X, place, column.cast(str).fill_null("nan")) if column.has_nulls() else X
    return with_column(X, place, ["nan" if _is_missing(cell) else cell for cell in column])


def _is_missing(cell: Any) -> bool:
    return cell is None or bool(cell != cell)


class Blank(NamedTuple):
    """One value for every row of a column that is left out. A constant tells a model nothing."""

    value: Any
    dtype: str

    @staticmethod
    def of(X: Any, place: int) -> "Blank":
        """One of the column's own cells, so that whatever takes the column takes it: of numbers, the nearest to 0."""
        if is_sparse(X):
            return ZERO
        column = column_of(X, place)
        if is_frame(X):
            cells = column.dropna() if _is_pandas(X) else column.drop_nulls()
        else:
            cells = column[[not _is_missing(cell) for cell in column]]
        if not len(cells):
            return Blank(None, str(column.dtype))
        plain = np.asarray(cells)
        row = np.nan_to_num(np.abs(plain), nan=np.inf).argmin() if plain.dtype.kind in "iuf" else 0
        [value] = _as_list(rows_of(cells, np.array([row])))
        return Blank(value, str(column.dtype))


ZERO = Blank(0, "int64")


def _as_list(column: Any) -> list[Any]:
    return list(column.to_list() if hasattr(column, "to_list") else column.tolist())


def among_blanks(chosen: Any, places: Ints, names: Sequence[Any], blanks: Sequence[Blank], library: str | None) -> Any:
    """A table of that library with every column: the chosen ones at their places, and the others blank."""
    rows = chosen.shape[0]
    if is_sparse(chosen):
        chosen = chosen.tocsr()
        return type(chosen)((chosen.data, places[chosen.indices].astype(np.int32), chosen.indptr), (rows, len(names)))
    if library is None:
        chosen = np.asarray(chosen)
        whole = np.empty((rows, len(names)), chosen.dtype)
        whole[:] = [np.nan if blank.value is None else blank.value for blank in blanks]
        whole[:, places] = chosen
        return whole
    own = {place: column_of(chosen, at) for at, place in enumerate(places.tolist())}
    make = _pandas_column if library == "pandas" else _polars_column
    columns = {}
    for place, (name, blank) in enumerate(zip(names, blanks, strict=True)):
        if place not in own:
            columns[name] = rows_of(make([blank.value], blank.dtype), np.zeros(rows, int))
        elif is_frame(chosen):
            columns[name] = own[place]
        else:
            columns[name] = make(own[place].tolist(), blank.dtype)
    if library == "polars":
        return sys.modules["polars"].DataFrame(columns)
    index = chosen.index if _is_pandas(chosen) else None
    return sys.modules["pandas"].DataFrame({name: column.array for name, column in columns.items()}, index)


def _pandas_column(cells: list[Any], dtype: str) -> Any:
    import pandas

    return pandas.Series(cells, dtype=dtype)


def _polars_column(cells: list[Any], dtype: str) -> Any:
    import polars

    is_category = dtype.startswith(("Categorical", "Enum"))
    return polars.Series(cells, dtype=polars.Categorical if is_category else None, strict=False)
