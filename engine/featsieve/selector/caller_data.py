"""What `fit` was given, both as the engine's table and as it came, which is how the caller's own objects get it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from featsieve.data.building import table_from_arrays
from featsieve.data.conforming import conformed, misfits
from featsieve.data.reading import ReadOptions, table_from_frame
from featsieve.data.reading.frames import is_plain_number, read_y, refuse_reordering
from featsieve.data.table import Feature, Table, TableInfo
from featsieve.data.target_column import TargetColumn
from featsieve.errors import SpecError, TableError
from featsieve.findings import Finding
from featsieve.selector.cells import columns_of, is_frame, is_sparse, rows_of
from featsieve.targets import Labels, Survival
from featsieve.targets.scales import ScaleName
from featsieve.types import Bools, Ints


@dataclass(frozen=True, eq=False)
class CallerData:
    X: Any
    y: np.ndarray
    table: Table
    places: Ints
    """Each feature's place among the columns of X, some of which may have been set aside."""
    is_labelled: Bools | None = None
    """Which of the rows that were given these are, where some were dropped for having no label."""

    @staticmethod
    def of(X: Any, y: Any, options: ReadOptions, groups: Any, weights: Any) -> "CallerData":
        if is_frame(X):
            return CallerData._of_frame(X, y, options, groups, weights)
        if named := options.model_fields_set - {"task"}:
            raise SpecError(min(named), "it names a column, so X must be a data frame")
        table = table_from_arrays(X, y, groups=groups, weights=weights, task=options.task)
        return CallerData(X, np.asarray(y).ravel(), table, np.arange(X.shape[1]))

    @staticmethod
    def _of_frame(X: Any, y: Any, options: ReadOptions, groups: Any, weights: Any) -> "CallerData":
        for name, vector in (("y", y), ("groups", groups), ("sample_weight", weights)):
            refuse_reordering(X, name, vector)
        given = len(X)
        labelled = None
        # Vectors of the wrong length are refused below, as they are.
        if all(vector is None or np.shape(vector)[:1] == (given,) for vector in (y, groups, weights)):
            y, labelled = read_y(y, options)
        if labelled is not None:
            X = rows_of(X, labelled)
            groups = None if groups is None else np.asarray(groups)[labelled]
            weights = None if weights is None else np.asarray(weights)[labelled]
        table, places = table_from_frame(X, y, options, groups, weights)
        if isinstance(y, TargetColumn):
            y = y.labels
        is_labelled = None
        if labelled is not None:
            is_labelled = np.isin(np.arange(given), labelled)
            message = f"{given - len(labelled):,} rows were dropped, since they have no label."
            table.info.add_findings([Finding(code="rows_dropped", message=message)])
        y = as_structured(table.labels) if options.event else np.asarray(y).ravel()
        return CallerData(X, y, table, np.array(places), is_labelled)

    @cached_property
    def names(self) -> list[Any]:
        """Of all the columns of X."""
        return list(self.X.columns if is_frame(self.X) else range(self.X.shape[1]))

    @cached_property
    def holds_numbers(self) -> list[bool]:
        """Whether each column of X has one of the plain types of numbers."""
        if is_frame(self.X):
            return [is_plain_number(dtype) for dtype in self.X.dtypes]
        return [is_plain_number(self.X.dtype)] * self.X.shape[1]

    def on_scale(self, name: ScaleName | None) -> "CallerData":
        """With the target as a job with this `target_scale` sees it."""
        table = self.table.on_scale(name)
        return replace(self, table=table, y=self.y if name in (None, "linear", "classes") else table.labels)

    def as_array(self) -> "CallerData":
        """Where X is a frame of numbers alone. scikit-learn takes longer to check a frame than to fit a small model."""
        if is_frame(self.X) and all(self.holds_numbers) and np.asarray(self.X[:1]).dtype.kind in "iuf":
            return replace(self, X=np.asarray(self.X))
        return self

    def columns(self, features: Ints) -> Any:
        return columns_of(self.X, self.places[features])

    def class_values(self, classes: list[str]) -> np.ndarray:
        """These of the table's classes, as `y` has them."""
        if not classes:
            return self.y[:0]
        labels = self.table.info.target_kind.classes
        firsts = np.unique(self.table.labels, return_index=True)[1]
        return self.y[firsts[[labels.index(label) for label in classes]]]

    def are_read_as_they_came(self, features: Ints) -> bool:
        """Whether these features are numbers in X, and the same numbers in the table."""
        if is_sparse(self.X):
            return True
        described = self.table.info.features
        if not all(self.holds_numbers[self.places[each]] and described[each].kind == "numeric" for each in features):
            return False
        return np.array_equal(np.asarray(self.columns(features), float).T, self.table.take(features), equal_nan=True)


def as_structured(labels: Labels) -> np.ndarray:
    """Survival times as scikit-survival takes them."""
    y = np.empty(len(labels), [("event", bool), ("time", float)])
    y["event"] = Survival.events(labels)
    y["time"] = Survival.times(labels)
    return y


def read_like(chosen: Any, features: list[Feature], info: TableInfo, options: ReadOptions) -> dict[str, np.ndarray]:
    """Any rows of some features' columns, read as they were for the table that `info` describes.

    Numbers and dates become floats, and categories text. NaN is a missing cell.
    """
    names = [f"x{place}" for place in range(len(features))]
    wanted = [feature.model_copy(update={"name": name}) for name, feature in zip(names, features, strict=True)]
    rows = chosen.shape[0]
    # Reading needs a target that varies, and so two rows.
    chosen = rows_of(chosen, np.arange(max(rows, 2)) % rows)
    stand_in = np.linspace(0, 0.5, chosen.shape[0])
    reading = ReadOptions(task="regression")
    if is_frame(chosen):
        chosen.columns = names
        reading.keep = names
        reading.categorical = [each.name for each in wanted if each.kind == "categorical"]
        reading.missing = options.missing
        reading.date_order = options.date_order
        reading.decimal = info.source.decimal if info.source else None
        table = table_from_frame(chosen, stand_in, reading)[0]
    else:
        table = table_from_arrays(chosen, stand_in, task="regression")
    like = table.info.model_copy(update={"features": wanted})
    if misfits(table.info, like):
        raise TableError("The chosen columns of X do not hold the kinds of cells that the selector was fitted to.")
    table = conformed(table, like)
    columns = list(table.take(np.arange(len(features)), np.arange(rows)))
    for place, levels in table.categories.items():
        codes = np.nan_to_num(columns[place], nan=-1).astype(int)
        columns[place] = np.array([*levels, np.nan], object)[codes]
    return {feature.name: column for feature, column in zip(features, columns, strict=True)}
