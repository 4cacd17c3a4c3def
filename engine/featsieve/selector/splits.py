"""A caller's `cv`: a number, a splitter or a list of splits, meaning what it means in scikit-learn.

Its splits may guard against a leak that only the caller knows of, so validation never uses looser ones.
"""

from copy import deepcopy
from numbers import Integral
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr
from sklearn import model_selection

from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.given_splits import at_most, within
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError, SpecError
from featsieve.selector.caller_data import CallerData
from featsieve.selector.cells import rows_of
from featsieve.targets import Classes

_ALLOWED = "give a number such as 5, a splitter such as TimeSeriesSplit(), or a list of (train, test) indices"
_MOST_OUTER_FOLDS = 10
_IN_BLOCKS = (model_selection.KFold, model_selection.StratifiedKFold)
_AT_RANDOM = (
    model_selection.ShuffleSplit,
    model_selection.StratifiedShuffleSplit,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
)
_BY_GROUP = (
    model_selection.GroupKFold,
    model_selection.StratifiedGroupKFold,
    model_selection.GroupShuffleSplit,
    model_selection.LeaveOneGroupOut,
    model_selection.LeavePGroupsOut,
)


class CallerSplits(CrossValidation):
    """Folds that the caller made."""

    splitter: str
    """What the caller gave, in words."""

    _splitter: Any = PrivateAttr()
    """None where the splits are a list, which cannot be made anew for other rows."""
    _data: CallerData = PrivateAttr()
    _whole: list[Split] = PrivateAttr()
    """The splits of all the rows."""
    _made: dict[bytes, list[Split]] = PrivateAttr()

    @staticmethod
    def of(cv: Any, data: CallerData) -> "CallerSplits":
        is_listed = isinstance(cv, model_selection.PredefinedSplit) or not (
            isinstance(cv, Integral) or hasattr(cv, "split")
        )
        try:
            has_classes = isinstance(data.table.info.target_kind, Classes)
            splitter = model_selection.check_cv(cv, data.y, classifier=has_classes)
            whole = list(splitter.split(data.X, data.y, data.table.groups))
            whole = _as_places(whole, data, by_given_rows=is_listed)
        except (ValueError, TypeError, IndexError) as error:
            raise SpecError("cv", _fault(cv, error)) from None
        if not whole or not all(len(part) for split in whole for part in split):
            raise SpecError("cv", f"it makes no split, or an empty one; {_ALLOWED}")
        splits = CallerSplits._listed(whole, data)
        if not is_listed:
            splits.splitter = repr(splitter)
            splits._splitter = splitter
        return splits

    @staticmethod
    def _listed(whole: list[Split], data: CallerData) -> "CallerSplits":
        splits = CallerSplits(splitter=f"{len(whole)} given splits")
        splits._splitter = None
        splits._data = data
        splits._whole = whole
        splits._made = {np.arange(len(data.y)).tobytes(): whole}
        return splits

    def resolve(self, info: TableInfo, field: str) -> Self:
        return self

    def count(self, rows: int, groups: int | None) -> int:
        return len(self._whole)

    def fold_rows(self, rows: int, groups: int | None) -> tuple[float, float]:
        sizes = np.mean([[len(part) for part in split] for split in self._whole], axis=0)
        train, test = sizes * rows / len(self._data.y)
        return train, test

    def least_training(self, info: TableInfo, rows: int) -> int:
        return min(len(train) for train, _ in self._whole) * rows // info.rows

    def question(self, info: TableInfo) -> str:
        return "The estimate is for rows that are as new as the test rows of the given splits."

    def outer(self, folds: int | None, repeat: int) -> CrossValidation:
        if (ours := self._as_strict()) is not None:
            return ours.outer(folds, repeat)
        outer = CallerSplits._listed(at_most(self._whole, folds or _MOST_OUTER_FOLDS), self._data)
        outer.keep_copies_together = True
        return outer

    def inner_splits(self, samples: Samples, folds: int, repeat: int = 0) -> list[Split]:
        if (ours := self._as_strict()) is not None:
            return ours.inner_splits(samples, folds, repeat)
        try:
            return _without_tested_copies(at_most(self.splits(samples), folds), samples)
        except SearchError:
            return []

    def _as_strict(self) -> CrossValidation | None:
        """Folds of ours that hold out all that the caller's do. Only scikit-learn's own splitters are known so well."""
        kind = type(self._splitter)
        table = self._data.table
        if kind in _BY_GROUP:
            return CrossValidation(kind="group")
        # Unshuffled, they keep neighbouring rows together. Groups or times, where there are any, say more than that.
        has_structure = table.groups is not None or table.order is not None
        if kind in _AT_RANDOM or (kind in _IN_BLOCKS and (self._splitter.shuffle or has_structure)):
            return CrossValidation()
        return None

    def splits(self, samples: Samples) -> list[Split]:
        """A splitter with no seed deals anew each time, so its first answer for these rows is kept."""
        key = samples.rows.tobytes()
        made = self._made.get(key) or self._made.setdefault(key, self._splits_within(samples))
        if self.keep_copies_together and not (made := _without_tested_copies(made, samples)):
            raise SearchError("Every test row of the given splits is a copy of a training row.")
        return made

    def _splits_within(self, samples: Samples) -> list[Split]:
        data = self._data
        rows = samples.rows
        if self._splitter is None:
            # Of one or two splits, none lies within a validation fold. Ours then choose, and the caller's still score.
            return within(self._whole, rows) or CrossValidation().resolve(data.table.info, "cv").splits(samples)
        groups = None if data.table.groups is None else data.table.groups[rows]
        try:
            made = list(deepcopy(self._splitter).split(rows_of(data.X, rows), data.y[rows], groups))
        except ValueError as error:
            raise SearchError(f"The training rows cannot be split by {self.splitter}: {error}") from error
        if not (made := [split for split in made if all(map(len, split))]):
            raise SearchError(f"The training rows cannot be split by {self.splitter}.")
        return made


def _as_places(splits: list[Any], data: CallerData, by_given_rows: bool) -> list[Split]:
    """From masks or any indices. A list of splits also counts the rows that were dropped for having no label."""
    if by_given_rows and data.is_labelled is not None:
        given = np.arange(len(data.is_labelled))
        return within([(given[train], given[test]) for train, test in splits], given[data.is_labelled])
    rows = np.arange(len(data.y))
    return [(rows[train], rows[test]) for train, test in splits]


def _without_tested_copies(splits: list[Split], samples: Samples) -> list[Split]:
    copies = samples.copies
    if copies is None:
        return splits
    unseen = [(train, test[~np.isin(copies[test], copies[train])]) for train, test in splits]
    return [(train, test) for train, test in unseen if len(test)]


def _fault(cv: Any, error: Exception) -> str:
    cause = str(error).rstrip(".")
    if hasattr(cv, "get_n_splits"):
        advice = "; pass them as in fit(X, y, groups=patients)" if "'groups'" in cause else ""
        return f"{cv} cannot split these rows ({cause}){advice}"
    return f"{_ALLOWED} ({cause})" if isinstance(cv, Integral | list) else _ALLOWED
