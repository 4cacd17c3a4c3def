from typing import Literal

from featsieve.costs import Cost
from featsieve.costs.models import linear_functions_cost
from featsieve.criteria.cross_validated.classifier import Classifier
from featsieve.criteria.cross_validated.fold import Fold, FoldModel


class Lda(Classifier):
    """The cross-validated score of linear discriminant analysis, as scikit-learn's `LinearDiscriminantAnalysis`."""

    name: Literal["lda"] = "lda"
    """Which criterion."""

    output = "logits"
    exact = False

    @property
    def skips_reference_levels(self) -> bool:
        return True

    @property
    def has_importances(self) -> bool:
        return True

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return linear_functions_cost(train, test, classes, size)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.lda import LdaModel

        return LdaModel(fold)
