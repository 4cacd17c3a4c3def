"""How rows are split into training and test rows."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.data.rows.dealing import shuffled_splits, splits_of
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError, SpecError
from featsieve.types import Ints, Model, Seed

MAX_FOLDS = 100
FoldCount = Annotated[int, Field(ge=2, le=MAX_FOLDS)]
_SHUFFLED = ("stratified", "shuffled", "group")


class CrossValidation(Model):
    """How the rows are split to score a model."""

    kind: Literal["stratified", "shuffled", "group", "time", "predefined", "leave_one_out"] | None = None
    """`shuffled` deals the rows at random, and `stratified` also keeps the classes' shares. They are the defaults for
    numbers and for classes. `group` keeps each `row_group` whole, and `time` trains on earlier rows and tests on later
    ones; each is the default where the dataset has its column. `predefined` makes each `row_group` one test fold.
    `leave_one_out` tests each row against all the others."""
    folds: FoldCount | None = None
    """How many folds: 5 by default. Not for `predefined` or `leave_one_out`."""
    seed: Seed | None = None
    """Seeds the shuffle: 0 by default. The job's `seed` does not change the folds."""
    keep_copies_together: bool | None = None
    """Whether a row and its copies stay on one side of each split. By default they do, unless you name the `kind`."""
    max_rows: int | None = Field(None, ge=50, le=10**9)
    """Each fold trains on a random sample of at most this many rows, and tests on at most as many. By default, all."""

    def resolve(self, info: TableInfo, field: str) -> Self:
        plain = "stratified" if info.classes else "shuffled"
        kind = self.kind or ("time" if info.row_order else "group" if info.row_group else plain)
        counted, shuffled = kind in (*_SHUFFLED, "time"), kind in _SHUFFLED
        for name, used in (("folds", counted), ("seed", shuffled), ("max_rows", kind != "leave_one_out")):
            if getattr(self, name) is not None and not used:
                raise SpecError(f"{field}.{name}", f"{kind} folds take no {name}; leave it out")
        if self.keep_copies_together and not counted:
            raise SpecError(f"{field}.keep_copies_together", f"{kind} folds cannot move rows; leave it out")
        together = self.kind is None if self.keep_copies_together is None else self.keep_copies_together
        folds = self.folds or (min(max(info.row_groups or 5, 2), 5) if self.kind is None and kind == "group" else 5)
        resolved = self.model_copy(
            update={
                "kind": kind,
                "folds": folds if counted else None,
                "seed": (self.seed or 0) if shuffled else None,
                "keep_copies_together": together,
            }
        )
        resolved._check(info, field)
        return resolved

    def _check(self, info: TableInfo, field: str) -> None:
        folds, groups = self.count(info.rows, info.row_groups), info.row_groups or 0
        if self.kind == "stratified" and not info.classes:
            raise SpecError(f"{field}.kind", "stratified folds need classes, and the target is a number; use shuffled")
        if self.kind in ("group", "predefined") and not info.row_group:
            raise SpecError(f"{field}.kind", f"{self.kind} folds need a dataset that was uploaded with `row_group`")
        if self.kind == "predefined" and not 2 <= groups <= MAX_FOLDS:
            raise SpecError(f"{field}.kind", f"predefined folds need 2 to {MAX_FOLDS} row groups, not {groups}")
        if self.kind == "group" and groups < folds:
            raise SpecError(f"{field}.folds", f"{folds} folds need as many row groups, and there are {groups}")
        if self.kind in ("time", "shuffled") and info.rows < folds + (self.kind == "time"):
            raise SpecError(f"{field}.folds", f"{info.rows} rows are too few for {folds} {self.kind} folds; use fewer")
        largest = max(info.classes, key=lambda each: each.count, default=None)
        if self.kind in ("stratified", "group") and largest and largest.count < folds:
            raise SpecError(
                f"{field}.folds",
                f"even the largest class, {largest.label!r}, has {largest.count} rows, too few for {folds} folds; use "
                "fewer folds, leave_one_out, or a criterion with no classifier such as scatter",
            )

    def count(self, rows: int, groups: int | None) -> int:
        return self.folds or (rows if self.kind == "leave_one_out" else groups or 1)

    def fold_rows(self, rows: int, groups: int | None) -> tuple[float, float]:
        """How many rows a fold trains on and tests on, on average."""
        folds, most = self.count(rows, groups), self.max_rows or rows
        return min(rows / 2 if self.kind == "time" else rows * (1 - 1 / folds), most), min(rows / folds, most)

    def least_training(self, info: TableInfo, rows: int) -> int:
        """The fewest of `rows` rows, such as a class's, that a fold of even size trains on."""
        folds = self.count(info.rows, info.row_groups)
        least = rows - folds * (rows // (folds + 1)) if self.kind == "time" else rows - -(-rows // folds)
        return min(least, self.max_rows or least)

    def outer(self, folds: int | None, repeat: int) -> "CrossValidation":
        """Folds for validating a selection that was scored by these. Grouped and ordered rows stay so."""
        if self.kind == "time":
            return CrossValidation(kind="time", folds=folds, keep_copies_together=True)
        kind = {"leave_one_out": None, "predefined": "group"}.get(self.kind or "", self.kind)
        seed = ((self.seed or 0) + repeat) % 2**32 if kind or repeat else None
        return CrossValidation.model_validate(
            {"kind": kind, "folds": folds, "seed": seed, "keep_copies_together": True}
        )

    def question(self, info: TableInfo) -> str:
        """A sentence that says what a score on these folds is an estimate for."""
        if self.kind == "time":
            return f"The estimate is for later rows than those trained on, by {info.row_order or 'their place'!r}."
        if self.kind in ("group", "predefined"):
            return f"The estimate is for new units: rows whose {info.row_group!r} was not trained on."
        return "The estimate is for new rows from the same source."

    def splits(self, samples: Samples) -> list[Split]:
        """Leave-one-out has its own form, in the scorer."""
        splits = [self.sampled(samples, split) for split in self._whole_splits(samples) if all(map(len, split))]
        if not splits:
            raise SearchError(f"The rows cannot be split into {self.kind} folds: too few of them differ.")
        return splits

    def sampled(self, samples: Samples, split: Split) -> Split:
        return samples.drawn(split[0], self.max_rows), samples.drawn(split[1], self.max_rows)

    def _whole_splits(self, samples: Samples) -> Iterable[Split]:
        copies = samples.copies if self.keep_copies_together else None
        # The training rows of a validation fold may not fill as many folds as the whole table does.
        most = len(samples) - 1 if self.kind == "time" else np.bincount(samples.strata).max()
        folds, seed = max(min(self.folds or 2, int(most)), 2), self.seed or 0
        if self.kind == "time":
            return _in_time_order(samples, folds, copies)
        if self.kind in ("stratified", "shuffled"):
            return shuffled_splits(samples, folds, seed, self.kind == "stratified", copies)
        groups = samples.groups if copies is None else samples.blocks
        assert groups is not None
        distinct, groups = np.unique(groups, return_inverse=True)
        if self.kind == "predefined":
            return splits_of(groups, len(distinct))
        if not samples.classes:
            return shuffled_splits(samples, folds, seed, False, groups)
        from featsieve.data.rows.group_dealing import stratified_folds_of

        folds = min(folds, len(distinct))
        return splits_of(stratified_folds_of(groups, samples.labels, folds, seed), folds)


def _in_time_order(samples: Samples, folds: int, copies: Ints | None) -> list[Split]:
    """`TimeSeriesSplit`. A copy of an earlier row is not tested."""
    rows = np.arange(len(samples)) if samples.order is None else np.argsort(samples.order, kind="stable")
    length = len(rows) // (folds + 1)
    splits = [(rows[:start], rows[start : start + length]) for start in len(rows) - length * np.arange(folds, 0, -1)]
    if copies is None:
        return splits
    return [(train, test[~np.isin(copies[test], copies[train])]) for train, test in splits]
