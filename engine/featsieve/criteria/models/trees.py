"""The criteria that run scikit-learn's own estimators."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

from pydantic import Field

from featsieve.criteria.base import Cost
from featsieve.criteria.cross_validated.base import Classifier, Weighted, log2
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.types import Seed

Depth = Annotated[int, Field(ge=1, le=1000)]
Count = Annotated[int, Field(ge=1, le=10_000)]


class Trees(Classifier):
    min_samples_leaf: int = Field(1, ge=1, le=1_000_000)
    """The fewest training rows in a leaf."""
    seed: Seed = 0
    """The estimator's `random_state`. The job's `seed` does not change it."""

    output = "probabilities"

    @abstractmethod
    def estimator(self, fold: Fold) -> Any: ...

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.estimators import model_of

        estimator = self.estimator(fold).set_params(min_samples_leaf=self.min_samples_leaf, random_state=self.seed)
        return model_of(estimator, fold)


class WeightedTrees(Trees, Weighted):
    max_depth: Depth | None = None
    """The deepest that a tree may grow. By default there is no limit."""

    def shape(self, fold: Fold) -> dict[str, Any]:
        weights = dict(enumerate(self.weights(fold))) if isinstance(self.class_weight, dict) else self.class_weight
        return {"max_depth": self.max_depth, "class_weight": weights}

    def column_cost(self, train: float) -> float:
        return 14 * train * log2(train) * min(self.max_depth or 1000, log2(train)) / 4


class Tree(WeightedTrees):
    """The cross-validated score of scikit-learn's `DecisionTreeClassifier`."""

    name: Literal["tree"] = "tree"
    """Which criterion."""

    def estimator(self, fold: Fold) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(**self.shape(fold))

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        each = 300e3 + (size + 1) * self.column_cost(train)
        return Cost(each, each, 0, 16 * train * (size + 8 + classes))


class RandomForest(WeightedTrees):
    """The cross-validated score of scikit-learn's `RandomForestClassifier`."""

    name: Literal["random_forest"] = "random_forest"
    """Which criterion."""
    n_estimators: Count = 100
    """How many trees."""

    def estimator(self, fold: Fold) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.n_estimators, **self.shape(fold))

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        each = self.n_estimators * (260e3 + 0.6 * (size**0.5 + 1) * self.column_cost(train))
        return Cost(each, each, 0, 16 * train * size + self.n_estimators * train * (32 + 4 * classes))


class GradientBoosting(Trees):
    """The cross-validated score of scikit-learn's `GradientBoostingClassifier`."""

    name: Literal["gradient_boosting"] = "gradient_boosting"
    """Which criterion."""
    n_estimators: Count = 100
    """How many boosting stages."""
    learning_rate: float = Field(0.1, gt=0, le=10)
    """How much of each stage is kept."""
    max_depth: Depth = 3
    """The deepest that a tree may grow."""

    def estimator(self, fold: Fold) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier

        return GradientBoostingClassifier(
            n_estimators=self.n_estimators, learning_rate=self.learning_rate, max_depth=self.max_depth
        )

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        trees = self.n_estimators * (1 if classes == 2 else classes)
        each = trees * (330e3 + train * (60 + 4 * size * log2(train) * min(self.max_depth, log2(train))))
        return Cost(each, each, 0, 16 * train * (size + 2 * classes))
