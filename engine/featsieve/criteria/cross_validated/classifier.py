"""The settings that are about classes. A model that also predicts numbers refuses them for such a table."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import Fold
from featsieve.criteria.cross_validated.scorings import OF_ONE_CLASS, OF_PROBABILITIES, RANKING, Scoring
from featsieve.data.rows.samples import Samples
from featsieve.data.rows.strays import main_classes
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.findings import Finding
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

_ROWS_FOR_A_FOLD = 10
"""With so many rows of a class for each fold, an unstratified fold all but never lacks it."""


class Classifier(CrossValidated):
    """A model that can predict classes."""

    positive_class: str | None = None
    """The class that `f1`, `precision`, `recall` and `average_precision` are about. With two classes, the second by
    default."""
    cost_matrix: CostMatrix = None
    """For `neg_cost`: the cost of each true class (outer) being predicted as each class (inner). Either rows in the
    order of the dataset's `classes`, or objects by label, where what is left out costs 0."""

    def measure(self, classes: list[str]) -> "Measure":
        costs = self.cost_matrix
        if isinstance(costs, dict):
            costs = [[costs.get(true, {}).get(predicted, 0.0) for predicted in classes] for true in classes]
        positive = classes.index(self.positive_class) if self.positive_class in classes else -1
        return replace(super().measure(classes), positive=positive, costs=np.array(costs or 0.0))

    def fill_in(self, info: TableInfo, field: str) -> None:
        if not info.classes:
            for name in ("positive_class", "cost_matrix", "class_weight"):
                if getattr(self, name, None) is not None:
                    raise SpecError(f"{field}.{name}", "it is about classes, and the target is a number; leave it out")
            return super().fill_in(info, field)
        self.scoring = self.scoring or self._default_scoring(info)
        self.positive_class = self._positive_class(info, f"{field}.positive_class")
        self.cost_matrix = self._costs_by_label(info, f"{field}.cost_matrix")

    def _default_scoring(self, info: TableInfo) -> Scoring:
        if self.cost_matrix is not None:
            return "neg_cost"
        if self.positive_class:
            return "average_precision"
        return self.scoring_if_uneven(info) if is_uneven(info) else "accuracy"

    def scoring_if_uneven(self, info: TableInfo) -> Scoring:
        """An unweighted model may always predict the largest class, and only its ranking then tells subsets apart."""
        smallest = min(each.count for each in main_classes(info))
        folds = self.cv.folds or 2
        # Only stratified folds are sure to hold every class. Other kinds are likely to, given enough rows.
        enough = folds if self.cv.kind in ("stratified", "leave_one_out") else _ROWS_FOR_A_FOLD * folds
        return "roc_auc" if smallest >= enough else "balanced_accuracy"

    def check(self, info: TableInfo, field: str) -> None:
        if not info.classes:
            return super().check(info, field)
        ranked = self.scoring in RANKING
        if self.output == "margins" and (self.scoring in OF_PROBABILITIES or (ranked and len(info.classes) > 2)):
            raise SpecError(
                f"{field}.scoring",
                f"{self.scoring} needs probabilities here, and {self.name} has none; use logistic, or a scoring such "
                "as balanced_accuracy",
            )
        needed = [each for each in info.classes if each.label == self.positive_class] or main_classes(info)
        smallest = min(needed, key=lambda each: each.count)
        if ranked and self.cv.folds and smallest.count < self.cv.folds:
            raise SpecError(
                f"{field}.scoring",
                f"{self.scoring} needs class {smallest.label!r} in each of {self.cv.folds} folds, and it has "
                f"{smallest.count} rows; use fewer folds, leave_one_out or another scoring, or merge or drop the class",
            )

    def findings(self, info: TableInfo, samples: Samples) -> list[Finding]:
        findings = super().findings(info, samples)
        folds = self.cv.folds or 0
        small = [f"{each.label!r} ({each.count})" for each in info.classes if each.count < folds]
        if small:
            lacking = f"These classes have fewer rows than the {folds} folds, so some folds lack them"
            findings.append(Finding(code="rare_classes", message=f"{lacking}: {', '.join(small)}."))
        return findings

    def _positive_class(self, info: TableInfo, field: str) -> str | None:
        labels = [each.label for each in info.classes]
        if self.scoring not in OF_ONE_CLASS:
            if self.positive_class is not None:
                raise SpecError(field, f"only {', '.join(OF_ONE_CLASS)} take it, and the scoring is {self.scoring}")
            return None
        if self.positive_class is None:
            if len(labels) > 2:
                raise SpecError(field, f"{self.scoring} needs it; the classes are {labels}")
            return labels[1]
        check_labels([self.positive_class], info, field)
        return self.positive_class

    def _costs_by_label(self, info: TableInfo, field: str) -> dict[str, dict[str, float]] | None:
        labels = [each.label for each in info.classes]
        costs = self.cost_matrix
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

    weighs_rows = True
    balances_by_weight: ClassVar[bool] = True
    """Whether `balanced` goes by each class's total weight or by its rows. scikit-learn's estimators differ in this."""

    def check(self, info: TableInfo, field: str) -> None:
        super().check(info, field)
        if isinstance(self.class_weight, dict):
            check_labels(list(self.class_weight), info, f"{field}.class_weight")

    def class_weights(self, fold: Fold) -> Floats:
        """One for each of the fold's classes."""
        if self.class_weight == "balanced":
            totals = np.bincount(fold.labels, fold.weights if self.balances_by_weight else None)
            return np.asarray(totals.sum() / (len(totals) * np.where(totals > 0, totals, np.inf)))
        return np.array([(self.class_weight or {}).get(label, 1.0) for label in fold.classes])

    def row_weights(self, fold: Fold) -> Floats:
        """Each training row's own weight times its class's."""
        return fold.row_weights * self.class_weights(fold)[fold.labels] if self.class_weight else fold.row_weights


class Rebalanced(Weighted):
    """A classifier whose class weights move its boundary, so that by default they can make up for uneven classes."""

    def scoring_if_uneven(self, info: TableInfo) -> Scoring:
        self.class_weight = self.class_weight or "balanced"
        return "balanced_accuracy"


def check_labels(named: list[str], info: TableInfo, field: str) -> None:
    """Refuse a label that is none of the table's classes."""
    labels = [each.label for each in info.classes]
    for label in named:
        if label not in labels:
            raise SpecError(field, f"there is no class {label!r}; the classes are {labels}")


def is_uneven(info: TableInfo) -> bool:
    """Whether the largest class is over twice the smallest, stray labels apart."""
    counts = [each.count for each in main_classes(info)]
    return max(counts, default=0) > 2 * min(counts, default=0)
