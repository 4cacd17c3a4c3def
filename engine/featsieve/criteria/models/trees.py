"""The criteria that grow trees. They follow scikit-learn's estimators, but make random draws of their own."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.models import boosting_cost, forest_cost, tree_cost
from featsieve.criteria.cross_validated.classifier import Classifier, Weighted
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.table import TableInfo
from featsieve.targets import Classes
from featsieve.types import Seed, must_be

if TYPE_CHECKING:
    from featsieve.trees.forest import Growth

Depth = Annotated[int, Field(ge=1, le=1000)]
Count = Annotated[int, Field(ge=1, le=10_000)]
MaxFeatures = Annotated[
    Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)] | None, must_be("sqrt, or a share above 0 and up to 1")
]


class Trees(Classifier):
    """The settings that every criterion of trees has."""

    min_samples_leaf: int = Field(1, ge=1, le=1_000_000)
    """The fewest training rows in a leaf."""
    seed: Seed = 0
    """Seeds the trees' random draws. The job's `seed` does not change them."""

    tasks = ("classification", "regression")
    weighs_rows = True
    cell_bytes = 12

    @property
    def has_importances(self) -> bool:
        return True

    def growth(self, trees: int, depth: int | None) -> "Growth":
        from featsieve.trees.forest import Growth

        return Growth(trees, depth, self.min_samples_leaf, self.seed)


class WeightedTrees(Trees, Weighted):
    """Trees that can weigh their classes, and by default grow until their leaves are pure."""

    max_depth: Depth | None = None
    """The deepest that a tree may grow. By default there is no limit."""


class Tree(WeightedTrees):
    """The cross-validated score of a decision tree, as scikit-learn's `DecisionTreeClassifier` or its regressor."""

    name: Literal["tree"] = "tree"
    """Which criterion."""

    balances_by_weight = False

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.trees import ForestModel

        growth = self.growth(1, self.max_depth)
        return ForestModel(fold, self.row_weights(fold), growth, tried=lambda columns: columns, bagged=False)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return tree_cost(train, test, classes, size, self.max_depth)


class RandomForest(WeightedTrees):
    """The cross-validated score of a random forest, as scikit-learn's `RandomForestClassifier` or its regressor."""

    name: Literal["random_forest"] = "random_forest"
    """Which criterion."""
    n_estimators: Count = 100
    """How many trees."""
    max_features: MaxFeatures = None
    """How many of the columns each node tries: `sqrt`, the default for classes, or a share, 1 for numbers."""

    def fill_in(self, info: TableInfo, field: str) -> None:
        super().fill_in(info, field)
        if self.max_features is None:
            self.max_features = "sqrt" if isinstance(info.target_kind, Classes) else 1.0

    def _tried(self, columns: float) -> int:
        """How many of so many columns a node tries."""
        tried = columns * self.max_features if isinstance(self.max_features, float) else columns**0.5
        return max(int(tried), 1)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.trees import ForestModel

        growth = self.growth(self.n_estimators, self.max_depth)
        return ForestModel(fold, self.row_weights(fold), growth, self._tried, bagged=True)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return forest_cost(train, test, classes, self._tried(size), self.max_depth, self.n_estimators)


class GradientBoosting(Trees):
    """The cross-validated score of boosted trees, as scikit-learn's `GradientBoostingClassifier` or its regressor."""

    name: Literal["gradient_boosting"] = "gradient_boosting"
    """Which criterion."""
    n_estimators: Count = 100
    """How many boosting stages."""
    learning_rate: float = Field(0.1, gt=0, le=10)
    """How much of each stage is kept."""
    max_depth: Depth = 3
    """The deepest that a tree may grow."""

    output = "logits"

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.trees import BoostingModel

        return BoostingModel(fold, self.growth(self.n_estimators, self.max_depth), self.learning_rate)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return boosting_cost(train, test, classes, size, self.max_depth, self.n_estimators)
