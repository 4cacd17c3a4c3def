"""The settings and the cost model that every cross-validated criterion shares."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np
from pydantic import PrivateAttr

from featsieve.costs import NANOSECOND, Cost, default_fold_cost
from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.criteria.cross_validated.fold import Fold, FoldModel, Output, SplitModel, Trial
from featsieve.criteria.cross_validated.scorings import OF_NUMBERS, OF_PROBABILITIES, RANKING, Scoring, check_scoring
from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import Scaling
from featsieve.data.rows.folds import MAX_FOLDS, CrossValidation
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.findings import Finding
from featsieve.steps import Steps
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.criteria.cross_validated.measures import CustomScore, Measure


class CrossValidated(Criterion):
    scoring: Scoring | None = None
    """The measure, as scikit-learn names it; `roc_auc` is one-vs-rest for more than two classes, and `neg_cost` is
    minus the mean of `cost_matrix`. By default `r2` for numbers, and `accuracy` for classes. Where the largest class is
    over twice the smallest, the default is `roc_auc`, or for `logistic` and `svm` `balanced_accuracy` with balanced
    class weights."""
    cv: CrossValidation = CrossValidation()
    """The folds. By default `StratifiedKFold(5, shuffle=True, random_state=0)`, or for numbers the same `KFold`."""

    output: ClassVar[Output] = "probabilities"
    exact: ClassVar[bool] = True
    leaves_self_out: ClassVar[bool] = False
    """Whether one fold model can serve all of leave-one-out."""
    cell_bytes: ClassVar[int] = 10
    """What a fold's model keeps for each of the fold's cells."""
    failure: ClassVar[str] = "the model could not be fitted, or a fold's labels leave the scoring undefined"

    _custom: tuple[str, "Callable[[list[str]], CustomScore]"] | None = PrivateAttr(None)

    def with_custom_score(self, name: str, for_classes: "Callable[[list[str]], CustomScore]") -> Self:
        """A copy that is scored by a function in this process, in place of `scoring`."""
        copy = self.model_copy()
        copy._custom = name, for_classes
        return copy

    def model(self, fold: Fold) -> FoldModel:
        raise NotImplementedError

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        """The cost for one fold, with its times in nanoseconds. `classes` is how many decisions a row gets."""
        return default_fold_cost(train, test, classes, size)

    def shared_bytes(self, train: float) -> float:
        """The memory that all the folds' models use in turn."""
        return 0

    @property
    def scoring_name(self) -> str:
        return self._custom[0] if self._custom else self.scoring or ""

    def fold(self, design: Design, split: Split) -> Fold:
        alone, samples = split[0] is split[1], design.samples.take(split[0])
        train, test = (design.values(), None) if alone else design.split_values(split)
        scaling = Scaling.fit(train)
        test = train if test is None else scaling.impute(test)
        standard = self.scale == "standard"
        return Fold(train, samples.labels, samples.target, samples.weights, test, scaling, standard, alone)

    def measure(self, classes: list[str]) -> "Measure":
        from featsieve.criteria.cross_validated.measures import Measure

        return Measure(
            self.scoring or "r2", self.output, -1, np.zeros(()), self._custom[1](classes) if self._custom else None
        )

    def pooled_measure(self, classes: list[str]) -> "Measure":
        """For the `decisions` of trials, which may be by several models."""
        return replace(self.measure(classes), output="margins" if self.output == "margins" else "probabilities")

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.cross_validated.scorer import CrossValidatedScorer

        rows, groups = len(design.samples), design.samples.groups
        shape = Shape(rows, design.width, 1, None if groups is None else int(groups.max()) + 1)
        return CrossValidatedScorer(self, design, keeps_folds=self.holds_every_column(shape))

    def on_split(self, design: Design, split: Split) -> SplitModel:
        from featsieve.criteria.cross_validated.split_model import LearnerOnSplit

        return LearnerOnSplit(self, design, split)

    def trial(self, design: Design, split: Split, columns: Ints) -> Steps[Trial]:
        """Fit to the split's first rows on these columns, which may be none, and test on its others."""
        return self.on_split(design.on_columns(columns), split).trial(np.arange(len(columns)))

    def trial_cost(self, shape: Shape, train: float, test: float, size: float) -> tuple[float, float]:
        """Its seconds and bytes, for so many rows before `max_rows` cuts them."""
        train, test = (min(rows, self.cv.max_rows or rows) for rows in (train, test))
        each, cells = self.fold_cost(train, test, shape.classes, size), (train + test) * size * (self.cell_bytes + 24)
        seconds = (each.fresh + each.batch / 2 + cells + 300e3) * NANOSECOND
        return seconds, each.memory + self.shared_bytes(train) + cells

    @property
    def ceiling(self) -> float | None:
        if self._custom or self.scoring in (None, "neg_cost"):
            return None
        return 0.0 if (self.scoring or "").startswith("neg_") else 1.0

    def _folds(self, shape: Shape) -> tuple[int, float, float]:
        """How many models a subset takes, and the rows that each trains on and tests on."""
        train, test = self.cv.fold_rows(shape.rows, shape.groups)
        if self.cv.kind == "leave_one_out" and self.leaves_self_out:
            return 1, train, shape.rows
        return self.cv.count(shape.rows, shape.groups), train, test

    def column_bytes(self, shape: Shape) -> float:
        """What every fold keeps, and what one takes while it is made."""
        folds, train, test = self._folds(shape)
        return (train + test) * (folds * self.cell_bytes + 24)

    def prepared_cost(self, shape: Shape, size: float) -> Cost:
        folds, train, test = self._folds(shape)
        each = self.fold_cost(train, test, shape.classes, size)
        a_cell = 40 if self.scoring in RANKING else 8 if self.scoring in OF_PROBABILITIES + OF_NUMBERS else 0.5
        measure = folds * test * shape.classes * a_cell
        edit, fresh, batch = folds * each.edit + measure, folds * each.fresh + measure, folds * (each.batch + 7e3)
        memory = each.memory * min(folds, MAX_FOLDS) + self.shared_bytes(train)
        return Cost(edit * NANOSECOND, fresh * NANOSECOND, batch * NANOSECOND, memory)

    def resolve(self, info: TableInfo, field: str = "criterion") -> Self:
        resolved = self.model_copy(update={"cv": self.cv.resolve(info, f"{field}.cv")})
        if self.scoring:
            check_scoring(self.scoring, info, f"{field}.scoring")
        resolved.fill_in(info, field)
        resolved.check(info, field)
        return resolved

    def fill_in(self, info: TableInfo, field: str) -> None:
        """Set the defaults that depend on the table, in a copy that `resolve` has made."""
        self.scoring = self.scoring or cast(Scoring, info.target_kind.default_scoring)

    def check(self, info: TableInfo, field: str) -> None:
        """Refuse settings, with their defaults filled in, that cannot run on this table."""
        if self.scoring == "r2" and self.cv.folds and info.rows < 2 * self.cv.folds:
            raise SpecError(
                f"{field}.cv.folds",
                f"r2 needs two rows in each of {self.cv.folds} folds; use fewer folds, or leave_one_out",
            )

    def findings(self, info: TableInfo, samples: Samples) -> list[Finding]:
        findings = []
        most = self.cv.max_rows
        if most and self.cv.fold_rows(info.rows, info.row_groups)[0] >= most:
            message = f"Each model was trained on a sample of {most:,} rows, so one of all of them may do better."
            findings.append(Finding(code="sampled", message=message))
        if samples.copies is not None:
            copies = len(samples) - len(np.unique(samples.copies))
            effect = "No fold parts them."
            if not self.cv.keep_copies_together:
                effect = "The folds that were named part them, which flatters J; set `cv.keep_copies_together`."
            findings.append(Finding(code="copied_rows", message=f"{copies:,} rows are copies of others. {effect}"))
        return findings


def log2(value: float) -> float:
    return math.log2(max(value, 2))
