"""How rows are split into training and test rows."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.data.rows.dealing import folds_of_units, shuffled_splits, splits_of
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.rows.structure import FEWEST_UNITS
from featsieve.data.rows.time_splits import panel_splits, time_splits
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError, SpecError
from featsieve.types import Ints, Model, Seed

USUAL_FOLDS = 5
MAX_FOLDS = 100
FoldCount = Annotated[int, Field(ge=2, le=MAX_FOLDS)]
FoldKind = Literal["stratified", "shuffled", "group", "time", "panel", "predefined", "leave_one_out"]

_SHUFFLED = ("stratified", "shuffled", "group", "panel")
_COUNTED = (*_SHUFFLED, "time")
_IN_TIME = ("time", "panel")
_BY_UNIT = ("group", "panel")
_KINDS_THAT_TAKE = {
    "folds": _COUNTED,
    "seed": _SHUFFLED,
    "gap": _IN_TIME,
    "max_rows": (*_COUNTED, "predefined"),
}


class CrossValidation(Model):
    """How the rows are split to score a model."""

    kind: FoldKind | None = None
    """`shuffled` deals the rows at random, and `stratified` also keeps the classes' shares. They are the defaults for
    numbers and for classes. `group` keeps each `row_group` whole, and `time` trains on earlier rows and tests on later
    ones; each is the default where the dataset has its column. `panel` does both at once, and is the default where it
    has both and ten groups or more. `predefined` makes each `row_group` one test fold. `leave_one_out` tests each row
    against all the others."""
    folds: FoldCount | None = None
    """How many folds: 5 by default. Not for `predefined` or `leave_one_out`."""
    seed: Seed | None = None
    """Seeds the shuffle: 0 by default. The job's `seed` does not change the folds."""
    gap: int | None = Field(None, ge=0, le=10**9)
    """For `time` and `panel`: how many periods to leave out between the training rows and the test rows, for a target
    that looks so far ahead. Each distinct value of `row_order` is a period."""
    keep_copies_together: bool | None = None
    """Whether a row and its copies stay on one side of each split, and synthetic rows out of it. By default they do,
    unless you name the `kind`."""
    max_rows: int | None = Field(None, ge=50, le=10**9)
    """Each fold trains on a random sample of at most this many rows, and tests on at most as many. By default, all."""

    def resolve(self, info: TableInfo, field: str) -> Self:
        """A copy with its defaults filled in. Raises SpecError if the table cannot be split so."""
        units = info.row_groups or 0
        kind = self.kind or _default_kind(_has_strata(info), units, has_time=bool(info.row_order))
        for name, kinds in _KINDS_THAT_TAKE.items():
            if getattr(self, name) is not None and kind not in kinds:
                other_way = ", or name the table's `row_order`" if name == "gap" and not info.row_order else ""
                raise SpecError(f"{field}.{name}", f"{kind} folds take no {name}; leave it out{other_way}")
        if self.keep_copies_together and kind not in _COUNTED:
            raise SpecError(f"{field}.keep_copies_together", f"{kind} folds cannot move rows; leave it out")
        resolved = self.model_copy(update={"kind": kind})
        if kind in _COUNTED and self.folds is None:
            fits_the_units = kind == "group" and self.kind is None
            resolved.folds = usual_folds(units) if fits_the_units else USUAL_FOLDS
        if kind in _SHUFFLED:
            resolved.seed = self.seed or 0
        if self.keep_copies_together is None:
            resolved.keep_copies_together = self.kind is None
        resolved._check_columns(info, f"{field}.kind")
        resolved._check_count(info, f"{field}.folds")
        return resolved

    def _check_columns(self, info: TableInfo, field: str) -> None:
        units = info.row_groups or 0
        if self.kind == "stratified" and not _has_strata(info):
            raise SpecError(field, "stratified folds need classes, and the target is a number; use shuffled")
        if self.kind in (*_BY_UNIT, "predefined") and not info.row_group:
            raise SpecError(field, f"{self.kind} folds need a dataset that was uploaded with `row_group`")
        if self.kind == "panel" and not info.row_order:
            raise SpecError(field, "panel folds need a dataset that was uploaded with `row_order`")
        if self.kind == "predefined" and not 2 <= units <= MAX_FOLDS:
            raise SpecError(field, f"predefined folds need 2 to {MAX_FOLDS} row groups, not {units}")

    def _check_count(self, info: TableInfo, field: str) -> None:
        folds = self.count(info.rows, info.row_groups)
        units = info.row_groups or 0
        if self.kind in _BY_UNIT and units < folds:
            raise SpecError(field, f"{folds} folds need as many row groups, and there are {units}")
        fewest_rows = folds + 1 if self.kind in _IN_TIME else folds
        if self.kind in (*_IN_TIME, "shuffled") and info.rows < fewest_rows:
            raise SpecError(field, f"{info.rows} rows are too few for {folds} {self.kind} folds; use fewer")
        largest = max(info.classes, key=lambda each: each.count, default=None)
        if self.kind in ("stratified", "group") and largest and largest.count < folds:
            raise SpecError(
                field,
                f"even the largest class, {largest.label!r}, has {largest.count} rows, too few for {folds} folds; use "
                "fewer folds, leave_one_out, or a criterion with no classifier such as scatter",
            )

    def count(self, rows: int, groups: int | None) -> int:
        """How many folds a table of so many rows and groups gets."""
        if self.folds:
            return self.folds
        return rows if self.kind == "leave_one_out" else groups or 1

    def fold_rows(self, rows: int, groups: int | None) -> tuple[float, float]:
        """How many rows a fold trains on and tests on, on average."""
        folds = self.count(rows, groups)
        train = rows / 2 if self.kind in _IN_TIME else rows * (1 - 1 / folds)
        most = self.max_rows or rows
        return min(train, most), min(rows / folds, most)

    def least_training(self, info: TableInfo, rows: int) -> int:
        """The fewest of `rows` rows, such as a class's, that a fold of even size trains on."""
        folds = self.count(info.rows, info.row_groups)
        least = rows
        if self.kind in _IN_TIME:
            least -= folds * (rows // (folds + 1))
        if self.kind != "time":
            least -= math.ceil(least / folds)
        return min(least, self.max_rows or least)

    def question(self, info: TableInfo) -> str:
        """A sentence that says what a score on these folds is an estimate for."""
        new_units = f"whose {info.row_group!r} was not trained on"
        time = repr(info.row_order) if info.row_order else "place in the table"
        later = f"whose {time} comes after those trained on"
        if self.gap:
            later += f", with a gap of {self.gap:,}"
        match self.kind:
            case "panel":
                return f"The estimate is for later periods of new units: rows {new_units}, and {later}."
            case "time":
                return f"The estimate is for later periods: rows {later}."
            case "group" | "predefined":
                return f"The estimate is for new units: rows {new_units}."
        return "The estimate is for new rows from the same source."

    def outer(self, folds: int | None, repeat: int) -> "CrossValidation":
        """Folds for validating a selection that was scored by these. They hold out what these hold out."""
        kind = self.kind
        if kind == "leave_one_out":
            kind = None
        elif kind == "predefined":
            kind = "group"
        is_shuffled = kind in _SHUFFLED or (kind is None and repeat > 0)
        seed = ((self.seed or 0) + repeat) % 2**32 if is_shuffled else None
        return CrossValidation(kind=kind, folds=folds, seed=seed, gap=self.gap, keep_copies_together=True)

    def inner_splits(self, samples: Samples, folds: int, repeat: int = 0) -> list[Split]:
        """For a search's own use, on any of the table's rows. Empty where they cannot be split as these folds split."""
        try:
            return self.outer(folds, repeat).splits(samples)
        except (SearchError, SpecError):
            return []

    def splits(self, samples: Samples) -> list[Split]:
        """At least one, or it raises SearchError. Leave-one-out has its own form, in the scorer."""
        synthetic = samples.structure.synthetic
        if self.keep_copies_together and synthetic is not None:
            real = np.flatnonzero(~synthetic)
            whole = [(real[train], real[test]) for train, test in self._whole_splits(samples.take(real))]
        else:
            whole = self._whole_splits(samples)
        splits = [self.sampled(samples, (train, test)) for train, test in whole if len(train) and len(test)]
        if not splits:
            raise SearchError(f"The {len(samples):,} rows cannot be split into {self.kind} folds: {self._lack()}.")
        return splits

    def sampled(self, samples: Samples, split: Split) -> Split:
        """Each side cut to `max_rows`."""
        train, test = split
        return samples.drawn(train, self.max_rows), samples.drawn(test, self.max_rows)

    def _whole_splits(self, samples: Samples) -> list[Split]:
        structure = samples.structure
        has_strata = bool(samples.strata.any())
        kind = self.kind or _default_kind(has_strata, structure.unit_count, has_time=structure.periods is not None)
        copies = structure.copies if self.keep_copies_together else None
        units = structure.units if copies is None else structure.blocks
        seed = self.seed or 0
        # The training rows of a validation fold may not fill as many folds as the whole table does.
        most = len(samples) - 1 if kind in _IN_TIME else int(np.bincount(samples.strata).max())
        folds = max(min(self.folds or USUAL_FOLDS, most), 2)
        if kind == "time":
            return _without_tested_copies(time_splits(samples, folds, self.gap or 0), copies)
        if kind in ("stratified", "shuffled"):
            return shuffled_splits(samples, folds, seed, stratified=kind == "stratified", blocks=copies)
        assert units is not None
        if kind == "panel":
            return _without_tested_copies(panel_splits(samples, units, folds, self.gap or 0, seed), copies)
        tested_in = units if kind == "predefined" else folds_of_units(samples, units, folds, seed)
        return _without_tested_copies(splits_of(tested_in), copies)

    def _lack(self) -> str:
        """Why there may be no split, and the way out."""
        if self.gap:
            return f"a gap of {self.gap:,} periods leaves none to train on. Use a smaller `cv.gap`"
        if self.kind in _IN_TIME:
            return "they are all of one period, or copies of its rows. Name another `row_order` or `cv.kind`"
        if self.kind in ("group", "predefined"):
            return "they are all of one `row_group`, or copies of its rows. Name another `row_group` or `cv.kind`"
        return "too few of them differ"


def usual_folds(units: int | None) -> int:
    """The usual number, or one for each unit where those are fewer."""
    return min(max(units or USUAL_FOLDS, 2), USUAL_FOLDS)


def _has_strata(info: TableInfo) -> bool:
    return info.task != "regression"


def _default_kind(has_strata: bool, units: int, has_time: bool) -> FoldKind:
    if has_time:
        return "panel" if units >= FEWEST_UNITS else "time"
    if units:
        return "group"
    return "stratified" if has_strata else "shuffled"


def _without_tested_copies(splits: list[Split], copies: Ints | None) -> list[Split]:
    """Where a row cannot be moved to its copy's side, for its time or its unit, it is not tested."""
    if copies is None:
        return splits
    return [(train, test[~np.isin(copies[test], copies[train])]) for train, test in splits]
