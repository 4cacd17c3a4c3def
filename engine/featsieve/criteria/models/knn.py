from typing import Literal

from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.models import knn_cost
from featsieve.criteria.cross_validated.classifier import Classifier
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError

TREE_FROM_ROWS = 5000
"""With this many training rows, it pays to put them in a tree, and to look only near each test row."""
TREE_UP_TO_COLUMNS = 12
"""In more dimensions, a tree rules out too few rows."""


class Knn(Classifier):
    """The cross-validated score of k nearest neighbours, as scikit-learn's `KNeighborsClassifier` or
    `KNeighborsRegressor`."""

    name: Literal["knn"] = "knn"
    """Which criterion."""
    neighbors: int = Field(5, ge=1, le=1000)
    """How many neighbours vote. Of rows at equal distance the earlier is nearer."""
    metric: Literal["euclidean", "manhattan"] = "euclidean"
    """The distance between rows."""

    tasks = ("classification", "regression")
    leaves_self_out = True

    def check(self, info: TableInfo, field: str) -> None:
        super().check(info, field)
        rows = self.cv.least_training(info, info.rows)
        if self.neighbors > rows:
            raise SpecError(f"{field}.neighbors", f"a fold trains on {rows} rows, so it can be at most {rows}")

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        by_tree = train >= TREE_FROM_ROWS and size <= TREE_UP_TO_COLUMNS
        return knn_cost(train, test, size, self.neighbors, by_tree)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.knn.model import KnnModel

        tree_up_to = TREE_UP_TO_COLUMNS if len(fold.labels) >= TREE_FROM_ROWS else 0
        return KnnModel(fold, self.neighbors, self.metric == "manhattan", tree_up_to)
