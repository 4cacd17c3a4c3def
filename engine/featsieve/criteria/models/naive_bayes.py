from typing import Literal

from featsieve.criteria.base import Cost
from featsieve.criteria.cross_validated.classifier import Classifier
from featsieve.criteria.cross_validated.fold import Fold, FoldModel


class NaiveBayes(Classifier):
    """The cross-validated score of Gaussian naive Bayes, as scikit-learn's `GaussianNB`."""

    name: Literal["naive_bayes"] = "naive_bayes"
    """Which criterion."""

    output = "log_joint"
    exact = False
    weighs_rows = True

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        column = classes * (20 + 0.12 * test)
        return Cost(2 * column, (size + 1) * column, size * column, 0)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.naive_bayes import NaiveBayesModel

        return NaiveBayesModel(fold)
