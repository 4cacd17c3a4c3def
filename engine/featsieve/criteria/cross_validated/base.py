"""The settings and the cost model that every cross-validated criterion shares."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self, cast

import numpy as np
from pydantic import PrivateAttr

from featsieve.costs import NANOSECOND, Cost, default_fold_cost
from featsieve.costs import validation as costs
from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.criteria.cross_validated.fold import Fold, FoldModel, Output, SplitModel, Trial
from featsieve.criteria.cross_validated.scorings import OF_NUMBERS, OF_PROBABILITIES, RANKING, Scoring, check_scoring
from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import Scaling
from featsieve.data.rows.fold_findings import fold_findings
from featsieve.data.rows.folds import MAX_FOLDS, CrossValidation
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.findings import Finding
from featsieve.steps import Steps
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.criteria.cross_validated.measures import CustomScore, Measure


class _CustomScoring(NamedTuple):
    name: str
    for_classes: "Callable[[list[str]], CustomScore]"


class CrossValidated(Criterion):
    """A criterion whose J is a model's score on rows that it was not fitted to."""

    scoring: Scoring | None = None
    """The measure, as scikit-learn names it; `roc_auc` is one-vs-rest for more than two classes, and `neg_cost` is
    minus the mean of `cost_matrix`. By default `r2` for numbers, and `accuracy` for classes. Where the largest class is
    over twice the smallest, the default is `roc_auc`, or for `logistic` and `svm` `balanced_accuracy` with balanced
    class weights."""
    cv: CrossValidation = CrossValidation()
    """The folds. By default `StratifiedKFold(5, shuffle=True, random_state=0)`, or for numbers the same `KFold`."""

    output: ClassVar[Output] = "probabilities"
    exact: ClassVar[bool] = True
    """Whether editing a base gives the very score that starting afresh does."""
    leaves_self_out: ClassVar[bool] = False
    """Whether one fold model can serve all of leave-one-out."""
    cell_bytes: ClassVar[int] = 10
    """What a fold's model keeps for each of the fold's cells."""
    failure: ClassVar[str] = "the model could not be fitted, or a fold's labels leave the scoring undefined"

    _custom: _CustomScoring | None = PrivateAttr(None)

    def with_custom_score(self, name: str, for_classes: "Callable[[list[str]], CustomScore]") -> Self:
        """A copy that is scored by a function in this process, in place of `scoring`."""
        copy = self.model_copy()
        copy._custom = _CustomScoring(name, for_classes)
        return copy

    def model(self, fold: Fold) -> FoldModel:
        """The model, ready to be fitted to any subset of this fold's columns."""
        raise NotImplementedError

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        """The cost for one fold, with its times in nanoseconds. `classes` is how many decisions a row gets."""
        return default_fold_cost(train, test, classes, size)

    def shared_bytes(self, train: float) -> float:
        """The memory that all the folds' models use in turn."""
        return 0

    @property
    def scoring_name(self) -> str:
        return self._custom.name if self._custom else self.scoring or ""

    def fold(self, design: Design, split: Split) -> Fold:
        """The same array on both sides of the split asks for leave-one-out."""
        leaves_self_out = split[0] is split[1]
        if leaves_self_out:
            train = test = design.values()
            scaling = Scaling.fit(train)
        else:
            train, test = design.split_values(split)
            scaling = Scaling.fit(train)
            test = scaling.impute(test)
        samples = design.samples.take(split[0])
        standard = self.scale == "standard"
        return Fold(train, samples.labels, samples.target, samples.weights, test, scaling, standard, leaves_self_out)

    def measure(self, classes: list[str]) -> "Measure":
        from featsieve.criteria.cross_validated.measures import Measure

        custom = self._custom.for_classes(classes) if self._custom else None
        return Measure(self.scoring or "r2", self.output, positive=-1, costs=np.zeros(()), custom=custom)

    def pooled_measure(self, classes: list[str]) -> "Measure":
        """For the `decisions` of trials, which may be by several models."""
        return replace(self.measure(classes), output="margins" if self.output == "margins" else "probabilities")

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.cross_validated.scorer import CrossValidatedScorer

        shape = Shape(len(design.samples), design.width, 1, design.samples.structure.unit_count or None)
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
        fit = self.fold_cost(train, test, shape.classes, size)
        fold_bytes = (train + test) * size * (self.cell_bytes + costs.FOLD_COPY_BYTES)
        nanoseconds = fit.fresh + fit.batch / 2 + fold_bytes * costs.TRIAL_BYTE_NS + costs.TRIAL_NS
        return nanoseconds * NANOSECOND, fit.memory + self.shared_bytes(train) + fold_bytes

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
        return (train + test) * (folds * self.cell_bytes + costs.FOLD_COPY_BYTES)

    def prepared_cost(self, shape: Shape, size: float) -> Cost:
        folds, train, test = self._folds(shape)
        each = self.fold_cost(train, test, shape.classes, size)
        measuring = folds * test * shape.classes * self._decision_nanoseconds()
        return Cost(
            edit=(folds * each.edit + measuring) * NANOSECOND,
            fresh=(folds * each.fresh + measuring) * NANOSECOND,
            batch=folds * (each.batch + costs.FOLD_CALL_NS) * NANOSECOND,
            memory=each.memory * min(folds, MAX_FOLDS) + self.shared_bytes(train),
        )

    def _decision_nanoseconds(self) -> float:
        if self.scoring in (*RANKING, "concordance"):
            return costs.RANKING_NS
        return costs.ARITHMETIC_NS if self.scoring in OF_PROBABILITIES + OF_NUMBERS else costs.COUNTING_NS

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
        return fold_findings(self.cv, info, samples)


def log2(value: float) -> float:
    return math.log2(max(value, 2))
