"""The criteria that grow trees. They follow scikit-learn's estimators, but make random draws of their own."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from featsieve.criteria.base import Cost
from featsieve.criteria.cross_validated.base import log2
from featsieve.criteria.cross_validated.classifier import Classifier, Weighted
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.table import TableInfo
from featsieve.types import Seed, must_be

if TYPE_CHECKING:
    from featsieve.trees.forest import Growth

Depth = Annotated[int, Field(ge=1, le=1000)]
Count = Annotated[int, Field(ge=1, le=10_000)]
MaxFeatures = Annotated[
    Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)] | None, must_be("sqrt, or a share above 0 and up to 1")
]


def tree_nanoseconds(rows: float, test: float, classes: int, tried: float, depth: int | None = None) -> float:
    """Growing one tree on so many distinct rows, trying so many columns at each node."""
    levels = min(depth or 1000, 1.1 * log2(rows))
    nodes = min(rows / (5 if classes > 1 else 2), 2**levels)
    # Past a few thousand rows, a tree's counters outgrow the processor's caches.
    a_row = (2.2 if classes <= 2 else 2.8) * max(1 + rows / 60_000, rows / 4000) ** 0.5
    return float(levels * (rows * (1.5 + tried * a_row) + test * 0.8) + nodes * (40 + tried * (25 + classes)))


class Trees(Classifier):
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
    max_depth: Depth | None = None
    """The deepest that a tree may grow. By default there is no limit."""


class Tree(WeightedTrees):
    """The cross-validated score of a decision tree, as scikit-learn's `DecisionTreeClassifier` or its regressor."""

    name: Literal["tree"] = "tree"
    """Which criterion."""

    balances_by_weight = False

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.trees import ForestModel

        return ForestModel(fold, self.row_weights(fold), self.growth(1, self.max_depth), int, bagged=False)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        each = 12e3 + tree_nanoseconds(train, test, classes, size, self.max_depth)
        return Cost(each, each, 0, 100 * train)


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
        self.max_features = self.max_features or ("sqrt" if info.classes else 1.0)

    def _tried(self, columns: float) -> int:
        return max(int(columns * self.max_features if isinstance(self.max_features, float) else columns**0.5), 1)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.trees import ForestModel

        growth = self.growth(self.n_estimators, self.max_depth)
        return ForestModel(fold, self.row_weights(fold), growth, self._tried, bagged=True)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        tree = 1.5 * train + tree_nanoseconds(0.63 * train, test, classes, self._tried(size), self.max_depth)
        return Cost(12e3 + self.n_estimators * tree, 12e3 + self.n_estimators * tree, 0, 110 * train)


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
        outputs = 1 if classes == 2 else classes
        each = 15e3 + self.n_estimators * outputs * (8 * train + tree_nanoseconds(train, test, 2, size, self.max_depth))
        return Cost(each, each, 0, train * (100 + 32 * outputs))
