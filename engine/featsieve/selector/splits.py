"""A caller's `cv`: a number, a splitter or a list of splits, meaning what it means in scikit-learn."""

from copy import deepcopy
from numbers import Integral
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr
from sklearn import model_selection
from sklearn.utils import _safe_indexing

from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError, SpecError
from featsieve.selector.caller_data import CallerData

_OUTER_FOLDS = range(3, 11)
_ALLOWED = "give a number such as 5, a splitter such as TimeSeriesSplit(), or a list of (train, test) indices"


class CallerSplits(CrossValidation):
    splitter: str
    """What the caller gave, in words."""

    _cv: Any = PrivateAttr()
    _data: CallerData = PrivateAttr()
    _whole: list[Split] = PrivateAttr()
    _made: dict[bytes, list[Split]] = PrivateAttr()

    @staticmethod
    def of(cv: Any, data: CallerData) -> "CallerSplits":
        try:
            splitter = model_selection.check_cv(cv, data.y, classifier=bool(data.table.info.classes))
            rows = np.arange(len(data.y))
            whole = [(rows[train], rows[test]) for train, test in splitter.split(data.X, data.y, data.table.groups)]
        except (ValueError, TypeError, IndexError) as error:
            if hasattr(cv, "get_n_splits"):
                mend = "; pass them as in fit(X, y, groups=patients)" if "'groups'" in str(error) else ""
                raise SpecError("cv", f"{cv} cannot split these rows ({str(error).rstrip('.')}){mend}") from None
            cause = f" ({str(error).rstrip('.')})" if isinstance(cv, Integral | list) else ""
            raise SpecError("cv", _ALLOWED + cause) from None
        if not whole or not all(len(part) for split in whole for part in split):
            raise SpecError("cv", f"it makes no split, or an empty one; {_ALLOWED}")
        listed = not isinstance(cv, Integral) and not hasattr(cv, "split")
        splits = CallerSplits(splitter=f"{len(whole)} given splits" if listed else repr(splitter))
        splits._cv, splits._data, splits._whole = None if listed else splitter, data, whole
        splits._made = {rows.tobytes(): whole}
        return splits

    def resolve(self, info: TableInfo, field: str) -> Self:
        return self

    def count(self, rows: int, groups: int | None) -> int:
        return len(self._whole)

    def fold_rows(self, rows: int, groups: int | None) -> tuple[float, float]:
        train, test = (
            np.mean([[len(part) for part in split] for split in self._whole], axis=0) * rows / len(self._data.y)
        )
        return train, test

    def least_training(self, info: TableInfo, rows: int) -> int:
        return min(len(train) for train, _ in self._whole) * rows // info.rows

    def outer(self, folds: int | None, repeat: int) -> CrossValidation:
        """Splits that may guard against a leak which only the caller knows of serve for validation too."""
        ordinary = type(self._cv).__module__.startswith("sklearn.")
        if isinstance(self._cv, model_selection.TimeSeriesSplit | model_selection.PredefinedSplit):
            ordinary = False
        if not ordinary and len(self._whole) in _OUTER_FOLDS:
            return self
        in_time = all(train.max() < test.min() for train, test in self._whole)
        return CrossValidation(kind="time" if in_time else None).outer(folds, repeat)

    def splits(self, samples: Samples) -> list[Split]:
        """A splitter with no seed deals anew each time, so its first answer for these rows is kept."""
        key = samples.rows.tobytes()
        return self._made.get(key) or self._made.setdefault(key, self._splits_within(samples))

    def _splits_within(self, samples: Samples) -> list[Split]:
        data, rows = self._data, samples.rows
        if self._cv is None or isinstance(self._cv, model_selection.PredefinedSplit):
            made = [
                (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
                for train, test in self._whole
            ]
        else:
            try:
                made = list(deepcopy(self._cv).split(_safe_indexing(data.X, rows), data.y[rows], samples.groups))
            except ValueError as error:
                raise SearchError(f"The training rows cannot be split by {self.splitter}: {error}") from error
        if not (made := [split for split in made if all(map(len, split))]):
            raise SearchError("None of the given splits lies within the training rows.")
        return made
