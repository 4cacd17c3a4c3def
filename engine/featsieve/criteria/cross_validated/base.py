"""The settings that every classifier shares, and what a classifier must supply for one fold."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from featsieve.criteria.base import NANOSECOND, Cost, Criterion, Scorer, Shape
from featsieve.criteria.cross_validated.fold import FOLD_BYTES, Fold, FoldModel, Output, Scoring
from featsieve.data.design import Design
from featsieve.data.folds import CrossValidation
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.types import Floats, must_be

if TYPE_CHECKING:
    from featsieve.criteria.cross_validated.measures import Measure

Positive = Annotated[float, Field(ge=1e-9, le=1e9)]
Loss = Annotated[float, Field(ge=-1e12, le=1e12)]
CostMatrix = Annotated[
    list[list[Loss]] | dict[str, dict[str, Loss]] | None, must_be("rows of numbers, or {true: {predicted: number}}")
]
ClassWeight = Annotated[
    Literal["balanced"] | dict[str, Positive] | None, must_be("balanced, or {label: positive number}")
]


class Classifier(Criterion):
    scoring: Scoring | None = None
    """The measure, as scikit-learn names it; `roc_auc` is one-vs-rest for more than two classes, and `neg_cost` is
    minus the mean of `cost_matrix`. By default `accuracy`, or `balanced_accuracy` where the largest class is over twice
    the smallest."""
    cv: CrossValidation = CrossValidation()
    """The folds. By default `StratifiedKFold(5, shuffle=True, random_state=0)`."""
    positive_class: str | None = None
    """The class that `average_precision` ranks. With two classes, the second by default."""
    cost_matrix: CostMatrix = None
    """For `neg_cost`: the cost of each true class (outer) being predicted as each class (inner). Either rows in the
    order of the dataset's `classes`, or objects by label, where what is left out costs 0."""

    output: ClassVar[Output]
    exact: ClassVar[bool] = True
    skips_reference_levels: ClassVar[bool] = False
    leaves_self_out: ClassVar[bool] = False
    """Whether one fold model can serve all of leave-one-out."""
    failure: ClassVar[str] = "the classifier could not be fitted, or a fold's classes leave the scoring undefined"

    @abstractmethod
    def model(self, fold: Fold) -> FoldModel: ...

    @abstractmethod
    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        """The cost for one fold, with its times in nanoseconds."""

    @property
    def ceiling(self) -> float | None:
        return {"neg_cost": None, "neg_log_loss": 0.0}.get(self.scoring or "", 1.0)

    def cost(self, shape: Shape, size: float) -> Cost:
        folds = self.cv.count(shape.rows, shape.groups)
        train = shape.rows / 2 if self.cv.kind == "time" else shape.rows * (1 - 1 / folds)
        if self.cv.kind == "leave_one_out" and self.leaves_self_out:
            folds = 1
        each = self.fold_cost(train, shape.rows / folds, shape.classes, size)
        ranked = self.scoring in ("roc_auc", "average_precision")
        measure = shape.rows * shape.classes * (40 if ranked else 8 if self.scoring == "neg_log_loss" else 0.5)
        kept = folds * (2 * shape.table_bytes + each.memory)
        remade = 0 if kept <= FOLD_BYTES else folds * (150e3 + 30 * train * size)
        return Cost(
            (folds * each.edit + measure) * NANOSECOND,
            (folds * each.fresh + measure) * NANOSECOND,
            (folds * (each.batch + 7e3) + remade) * NANOSECOND,
            4 * shape.table_bytes + each.memory + min(kept, FOLD_BYTES),
        )

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.cross_validated.scorer import ClassifierScorer

        return ClassifierScorer(self, design)

    def measure(self, classes: list[str]) -> "Measure":
        from featsieve.criteria.cross_validated.measures import Measure

        costs = self.cost_matrix
        if isinstance(costs, dict):
            costs = [[costs.get(true, {}).get(predicted, 0.0) for predicted in classes] for true in classes]
        positive = classes.index(self.positive_class) if self.positive_class in classes else -1
        return Measure(self.scoring or "accuracy", self.output, positive, np.array(costs or 0.0))

    def resolve(self, info: TableInfo, field: str = "criterion") -> Self:
        counts = [each.count for each in info.classes]
        usual = "balanced_accuracy" if max(counts) > 2 * min(counts) else "accuracy"
        implied = "neg_cost" if self.cost_matrix is not None else "average_precision" if self.positive_class else usual
        resolved = self.model_copy(update={"scoring": self.scoring or implied})
        resolved.cv = self.cv.resolve(info, f"{field}.cv")
        resolved.positive_class = resolved._positive_class(info, f"{field}.positive_class")
        resolved.cost_matrix = resolved._costs_by_label(info, f"{field}.cost_matrix")
        resolved.check(info, field)
        return resolved

    def check(self, info: TableInfo, field: str) -> None:
        """Refuse settings, with their defaults filled in, that cannot run on this table."""
        ranked = self.scoring in ("roc_auc", "average_precision")
        if self.output == "margins" and (self.scoring == "neg_log_loss" or (ranked and len(info.classes) > 2)):
            raise SpecError(
                f"{field}.scoring",
                f"{self.scoring} needs probabilities here, and {self.name} has none; use logistic, or a scoring such "
                "as balanced_accuracy",
            )
        needed = [each for each in info.classes if self.positive_class in (None, each.label)]
        smallest = min(needed, key=lambda each: each.count)
        if ranked and self.cv.folds and smallest.count < self.cv.folds:
            raise SpecError(
                f"{field}.scoring",
                f"{self.scoring} needs class {smallest.label!r} in each of {self.cv.folds} folds, and it has "
                f"{smallest.count} rows; use fewer folds, leave_one_out or another scoring, or merge or drop the class",
            )

    def warnings(self, info: TableInfo) -> list[str]:
        folds = self.cv.folds or 0
        small = [f"{each.label!r} ({each.count})" for each in info.classes if each.count < folds]
        if not small:
            return []
        return [f"These classes have fewer rows than the {folds} folds, so some folds lack them: {', '.join(small)}."]

    def _positive_class(self, info: TableInfo, field: str) -> str | None:
        labels = [each.label for each in info.classes]
        if self.scoring != "average_precision":
            if self.positive_class is not None:
                raise SpecError(field, f"only average_precision takes it, and the scoring is {self.scoring}")
            return None
        if self.positive_class is None:
            if len(labels) > 2:
                raise SpecError(field, f"average_precision needs it; the classes are {labels}")
            return labels[1]
        check_labels([self.positive_class], info, field)
        return self.positive_class

    def _costs_by_label(self, info: TableInfo, field: str) -> dict[str, dict[str, float]] | None:
        labels, costs = [each.label for each in info.classes], self.cost_matrix
        if (costs is None) == (self.scoring == "neg_cost"):
            raise SpecError(field, "the scoring neg_cost needs it, and no other scoring takes it")
        if isinstance(costs, list):
            if [len(row) for row in costs] != [len(labels)] * len(labels):
                raise SpecError(field, f"it must have a row and a column for each of the classes {labels}")
            return {true: dict(zip(labels, row, strict=True)) for true, row in zip(labels, costs, strict=True)}
        if costs is not None:
            check_labels([*costs, *(label for row in costs.values() for label in row)], info, field)
        return costs


class Weighted(Classifier):
    """A classifier that can weigh its classes."""

    class_weight: ClassWeight = None
    """`balanced` weighs each class by the inverse of its share. An object gives weights by label, 1 by default."""

    def check(self, info: TableInfo, field: str) -> None:
        super().check(info, field)
        if isinstance(self.class_weight, dict):
            check_labels(list(self.class_weight), info, f"{field}.class_weight")

    def weights(self, fold: Fold) -> Floats:
        """One for each of the fold's classes."""
        if self.class_weight == "balanced":
            return len(fold.labels) / (len(fold.classes) * np.bincount(fold.labels))
        return np.array([(self.class_weight or {}).get(label, 1.0) for label in fold.classes])


def check_labels(named: list[str], info: TableInfo, field: str) -> None:
    labels = [each.label for each in info.classes]
    for label in named:
        if label not in labels:
            raise SpecError(field, f"there is no class {label!r}; the classes are {labels}")


def log2(value: float) -> float:
    return math.log2(max(value, 2))
