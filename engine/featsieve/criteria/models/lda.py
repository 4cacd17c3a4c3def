from typing import Literal

from featsieve.criteria.base import Cost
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


def linear_functions_cost(train: float, test: float, classes: int, size: float) -> Cost:
    if size > train - classes:
        each = 60e3 + train**2 * (0.06 * size + 0.25 * train + 60) + 4 * size * (train + test)
        return Cost(each, each, 0, 32 * size * train)
    edit = 60 + 8 * size + size**2 / 12 + size * min(train, 200) / 20 + test * (0.07 * size + 0.25 * classes)
    fresh = edit * (1 + size / 2)
    return Cost(edit, fresh, 0.15 * size * classes * test + fresh / 2, 8 * size * (2 * size + test))
