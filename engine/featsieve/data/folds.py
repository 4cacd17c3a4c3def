"""How rows are split into training and test rows."""

import warnings
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.data.table import TableInfo
from featsieve.errors import SearchError, SpecError
from featsieve.types import Ints, Model, Seed

Split = tuple[Ints, Ints]
MAX_FOLDS = 100
FoldCount = Annotated[int, Field(ge=2, le=MAX_FOLDS)]


class CrossValidation(Model):
    """How the rows are split to score a classifier."""

    kind: Literal["stratified", "group", "time", "predefined", "leave_one_out"] | None = None
    """`stratified` shuffles and keeps the classes' shares. `group` does too, and keeps each `row_group` whole; it is
    the default where the dataset has that column. `time` trains on earlier rows and tests on later ones. `predefined`
    makes each `row_group` one test fold. `leave_one_out` tests each row against all the others."""
    folds: FoldCount | None = None
    """How many folds: 5 by default. Not for `predefined` or `leave_one_out`."""
    seed: Seed | None = None
    """Seeds the shuffle of `stratified` and `group`: 0 by default. The job's `seed` does not change the folds."""

    def resolve(self, info: TableInfo, field: str) -> Self:
        kind = self.kind or ("group" if info.row_group else "stratified")
        counted, shuffled = kind in ("stratified", "group", "time"), kind in ("stratified", "group")
        for name, value, used in (("folds", self.folds, counted), ("seed", self.seed, shuffled)):
            if value is not None and not used:
                raise SpecError(f"{field}.{name}", f"{kind} folds take no {name}; leave it out")
        resolved = self.model_copy(
            update={
                "kind": kind,
                "folds": (self.folds or 5) if counted else None,
                "seed": (self.seed or 0) if shuffled else None,
            }
        )
        resolved._check(info, field)
        return resolved

    def _check(self, info: TableInfo, field: str) -> None:
        folds, groups = self.count(info.rows, info.row_groups), info.row_groups or 0
        largest = max(info.classes, key=lambda each: each.count)
        if self.kind in ("group", "predefined") and not info.row_group:
            raise SpecError(f"{field}.kind", f"{self.kind} folds need a dataset that was uploaded with `row_group`")
        if self.kind == "predefined" and not 2 <= groups <= MAX_FOLDS:
            raise SpecError(f"{field}.kind", f"predefined folds need 2 to {MAX_FOLDS} row groups, not {groups}")
        if self.kind == "group" and groups < folds:
            raise SpecError(f"{field}.folds", f"{folds} folds need as many row groups, and there are {groups}")
        if self.kind == "time" and info.rows <= folds:
            raise SpecError(f"{field}.folds", f"{folds} folds in time order need over {folds} rows, not {info.rows}")
        if self.kind in ("stratified", "group") and largest.count < folds:
            raise SpecError(
                f"{field}.folds",
                f"even the largest class, {largest.label!r}, has {largest.count} rows, too few for {folds} folds; use "
                "fewer folds, leave_one_out, or a criterion with no classifier such as scatter",
            )

    def count(self, rows: int, groups: int | None) -> int:
        return self.folds or (rows if self.kind == "leave_one_out" else groups or 1)

    def least_training(self, info: TableInfo, rows: int) -> int:
        """The fewest of `rows` rows, such as a class's, that a fold of even size trains on."""
        folds = self.count(info.rows, info.row_groups)
        return rows - folds * (rows // (folds + 1)) if self.kind == "time" else rows - -(-rows // folds)

    def splits(self, labels: Ints, groups: Ints | None) -> Sequence[Split]:
        """Training and test rows of each fold. Leave-one-out has its own form, in the classifiers' scorer."""
        # The training rows of a validation fold may not fill as many folds as the whole table does.
        folds = min(self.folds or 2, len(labels) - 1 if self.kind == "time" else np.bincount(labels).max())
        if groups is not None and self.kind == "group":
            folds = min(folds, len(np.unique(groups)))
        folds = max(int(folds), 2)
        if self.kind == "stratified":
            tested_in = _stratified(labels, folds, self.seed)
            splits = [(np.flatnonzero(tested_in != fold), np.flatnonzero(tested_in == fold)) for fold in range(folds)]
        else:
            splits = self._by_scikit_learn(labels, groups, folds)
        return [(train, test) for train, test in splits if len(train) and len(test)]

    def _by_scikit_learn(self, labels: Ints, groups: Ints | None, folds: int) -> list[Split]:
        from sklearn import model_selection

        if self.kind == "time":
            splitter, groups = model_selection.TimeSeriesSplit(folds), None
        elif self.kind == "predefined":
            splitter = model_selection.LeaveOneGroupOut()
        else:
            splitter = model_selection.StratifiedGroupKFold(folds, shuffle=True, random_state=self.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # The result's own warnings name small classes.
            try:
                return list(splitter.split(np.empty((len(labels), 0)), labels, groups))
            except ValueError as error:
                raise SearchError(f"The rows cannot be split into {self.kind} folds: {error}") from error


def _stratified(labels: Ints, folds: int, seed: int | None) -> Ints:
    """Each row's test fold under `StratifiedKFold(shuffle=True)`, whose import would be a third of a command's time.

    Class after class, in order of first appearance, is dealt round the folds, and then each one's hand is shuffled.
    """
    random, tested_in, dealt = np.random.RandomState(seed), np.empty(len(labels), np.int64), 0
    for first in np.sort(np.unique(labels, return_index=True)[1]):
        rows = np.flatnonzero(labels == labels[first])
        tested_in[rows] = random.permutation(np.sort(np.arange(dealt, dealt + len(rows)) % folds))
        dealt += len(rows)
    return tested_in
