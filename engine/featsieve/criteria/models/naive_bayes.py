from typing import Literal

from featsieve.costs import Cost
from featsieve.costs.models import naive_bayes_cost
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
        return naive_bayes_cost(test, classes, size)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.naive_bayes import NaiveBayesModel

        return NaiveBayesModel(fold)
