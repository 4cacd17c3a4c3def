"""The booster that the plain request tries."""

from typing import Literal

from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.boosters import histogram_boosting_cost
from featsieve.criteria.cross_validated.classifier import Weighted
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.models.trees import Count
from featsieve.types import Seed


class HistogramBoosting(Weighted):
    """The cross-validated score of boosted trees on binned columns, close to LightGBM's and to scikit-learn's
    `HistGradientBoostingClassifier` or its regressor. With many classes, one tree serves them all."""

    name: Literal["histogram_boosting"] = "histogram_boosting"
    """Which criterion."""
    n_estimators: Count = 100
    """How many trees."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """How much of each tree is kept."""
    num_leaves: int = Field(16, ge=2, le=256)
    """The most leaves that a tree may have."""
    min_samples_leaf: int = Field(10, ge=1, le=1_000_000)
    """About the fewest training rows in a leaf."""
    max_bins: int = Field(32, ge=2, le=255)
    """Into how many bins each column is cut."""
    seed: Seed = 0
    """Seeds the draws that many classes need. The job's `seed` does not change them."""

    tasks = ("classification", "regression", "survival")
    output = "logits"
    balances_by_weight = False

    @property
    def has_importances(self) -> bool:
        return True

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.histogram_boosting import HistogramBoostingModel
        from featsieve.trees.histogram_boosting import BoostingSettings

        settings = BoostingSettings(
            self.n_estimators, self.learning_rate, self.num_leaves, self.min_samples_leaf, self.seed
        )
        return HistogramBoostingModel(fold, self.row_weights(fold), self.max_bins, settings)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        outputs = 1 if classes == 2 else classes
        leaves = min(self.num_leaves, train / self.min_samples_leaf + 1)
        return histogram_boosting_cost(train, test, outputs, size, self.n_estimators, leaves, self.max_bins)
