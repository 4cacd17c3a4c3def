"""What `fit` was given, both as the engine's table and as it came, which is how the caller's own objects get it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from featsieve.data.building import table_from_arrays
from featsieve.data.reading import ReadOptions, table_from_frame
from featsieve.data.reading.frames import is_plain_number
from featsieve.data.table import Table
from featsieve.errors import SpecError
from featsieve.types import Ints


@dataclass(frozen=True, eq=False)
class CallerData:
    X: Any
    y: np.ndarray
    table: Table
    places: Ints
    """Each feature's place among the columns of X, some of which may have been set aside."""

    @staticmethod
    def of(X: Any, y: Any, options: ReadOptions, groups: Any, weights: Any) -> "CallerData":
        if hasattr(X, "columns"):
            table, places = table_from_frame(X, y, options, groups, weights)
        elif named := options.model_fields_set - {"task"}:
            raise SpecError(min(named), "it names a column, so X must be a data frame")
        else:
            table, places = (
                table_from_arrays(X, y, groups=groups, weights=weights, task=options.task),
                list(range(X.shape[1])),
            )
        return CallerData(X, np.asarray(y).ravel(), table, np.array(places))

    @cached_property
    def names(self) -> list[Any]:
        """Of all the columns of X."""
        return list(getattr(self.X, "columns", range(self.X.shape[1])))

    def as_array(self) -> "CallerData":
        """Where X is a frame of numbers alone. scikit-learn takes longer to check a frame than to fit a small model."""
        numbers = hasattr(self.X, "columns") and all(map(is_plain_number, self.X.dtypes))
        return replace(self, X=np.asarray(self.X)) if numbers and np.asarray(self.X[:1]).dtype.kind in "iuf" else self

    def columns(self, features: Ints) -> Any:
        chosen = _safe_indexing(self.X, self.places[features], axis=1)
        return chosen.tocsr() if hasattr(chosen, "tocsr") else chosen

    def class_values(self, classes: list[str]) -> np.ndarray:
        """These of the table's classes, as `y` has them."""
        labels = [each.label for each in self.table.info.classes]
        firsts = np.unique(self.table.labels, return_index=True)[1]
        return self.y[firsts[[labels.index(label) for label in classes]]]
