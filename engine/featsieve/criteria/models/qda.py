from typing import Literal

from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.models import qda_cost
from featsieve.criteria.cross_validated.classifier import Classifier
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError


class Qda(Classifier):
    """The cross-validated score of scikit-learn's `QuadraticDiscriminantAnalysis`, with `solver="eigen"`."""

    name: Literal["qda"] = "qda"
    """Which criterion."""
    shrinkage: float = Field(0.01, ge=0, le=1)
    """How far each class's covariance is drawn towards its mean variance times the identity."""

    output = "logits"
    failure = "a class's covariance was singular on them; raise `shrinkage`, or use lda"

    def check(self, info: TableInfo, field: str) -> None:
        super().check(info, field)
        smallest = min(info.classes, key=lambda each: each.count)
        if self.cv.kind != "time" and self.cv.least_training(info, smallest.count) == 1:
            raise SpecError(
                f"{field}.name",
                f"qda needs two training rows of each class, and class {smallest.label!r} has {smallest.count} in "
                "all; use lda or naive_bayes, or merge or drop the class",
            )

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return qda_cost(test, classes, size)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.qda import QdaModel

        return QdaModel(fold, self.shrinkage)
