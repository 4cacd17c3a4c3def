from typing import Literal

from featsieve.costs import Cost
from featsieve.costs.models import logistic_cost
from featsieve.criteria.cross_validated.classifier import Positive, Rebalanced
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.fitting.rotation import RotatedWhenWide


class Logistic(Rebalanced):
    """The cross-validated score of scikit-learn's `LogisticRegression`, run to convergence."""

    name: Literal["logistic"] = "logistic"
    """Which criterion."""
    C: Positive = 1.0
    """The inverse of the strength of the L2 penalty."""

    output = "logits"
    exact = False
    iterative = True

    @property
    def has_importances(self) -> bool:
        return True

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return logistic_cost(train, test, classes, size)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.logistic import LogisticModel

        weights = self.C * self.row_weights(fold)
        model = LogisticModel(fold, weights)
        if not RotatedWhenWide.pays(fold):
            return model
        return RotatedWhenWide(model, fold, lambda rotated, _: LogisticModel(rotated, weights), edits=True)
