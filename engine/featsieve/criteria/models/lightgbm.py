from importlib.util import find_spec
from typing import Literal

import numpy as np
from pydantic import Field

from featsieve.criteria.base import Cost
from featsieve.criteria.cross_validated.base import log2
from featsieve.criteria.cross_validated.classifier import Weighted
from featsieve.criteria.cross_validated.fold import Fold, FoldModel, NativeCells
from featsieve.criteria.models.trees import Count, Depth
from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import Scaling
from featsieve.data.rows.samples import Split
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError

_NOT_LIGHTGBMS = {"name", "scale", "scoring", "cv", "positive_class", "cost_matrix", "class_weight", "n_estimators"}


class Lightgbm(Weighted):
    """The cross-validated score of LightGBM's `LGBMClassifier` or `LGBMRegressor`, with its own handling of categories
    and gaps. It needs the `lightgbm` extra."""

    name: Literal["lightgbm"] = "lightgbm"
    """Which criterion."""
    n_estimators: Count = 100
    """How many boosting stages."""
    learning_rate: float = Field(0.1, gt=0, le=10)
    """How much of each stage is kept."""
    num_leaves: int = Field(31, ge=2, le=4096)
    """The most leaves that a tree may have."""
    max_depth: Depth | None = None
    """The deepest that a tree may grow. By default there is no limit."""
    min_child_samples: int = Field(20, ge=1, le=1_000_000)
    """The fewest training rows in a leaf."""
    subsample: float = Field(1, gt=0, le=1)
    """The share of the rows that each tree is grown on. Below 1, it implies `subsample_freq=1`."""
    colsample_bytree: float = Field(1, gt=0, le=1)
    """The share of the features that each tree may use."""
    reg_alpha: float = Field(0, ge=0, le=1e9)
    """The L1 penalty on the leaves."""
    reg_lambda: float = Field(0, ge=0, le=1e9)
    """The L2 penalty on the leaves."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Its `random_state`. The job's `seed` does not change it."""

    tasks = ("classification", "regression")
    balances_by_weight = False
    cell_bytes = 20

    @property
    def has_importances(self) -> bool:
        return True

    def check(self, info: TableInfo, field: str) -> None:
        if find_spec("lightgbm") is None:
            raise SpecError(
                f"{field}.name",
                "LightGBM is not installed. In featsieve's folder, run `pip install '.[lightgbm]'` for the API and "
                "every worker, or use gradient_boosting",
            )
        super().check(info, field)

    def fold(self, design: Design, split: Split) -> Fold:
        """One row of cells for each feature, as the table has them."""
        features, samples = np.unique(design.features), design.samples.take(split[0])
        train, test = (design.table.take(features, design.samples.rows[places]) for places in split)
        text = np.isin(features, list(design.table.categories))
        unscaled = Scaling.fit(np.zeros((len(features), 1)))
        native = NativeCells(features.searchsorted(design.features), text)
        return Fold(train, samples.labels, samples.target, samples.weights, test, unscaled, False, native=native)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.lightgbm import LightgbmModel

        settings = self.model_dump(exclude=_NOT_LIGHTGBMS, exclude_none=True) | {
            "subsample_freq": int(self.subsample < 1)
        }
        return LightgbmModel(fold, self.row_weights(fold), self.n_estimators, settings)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        leaves = min(self.num_leaves, train / self.min_child_samples / 1.2 + 1, 2 ** min(self.max_depth or 20, 20))
        tree = (
            8e3
            + leaves * (2e3 + size * 4 * min(train / 3, 255))
            + (train + test) * (14 + log2(leaves) * (2 + 0.25 * size))
        )
        each = 700e3 + 80 * train * size + self.n_estimators * (1 if classes == 2 else classes) * tree
        return Cost(each, each, 0, train * (100 + 32 * classes + 24 * size) + 4096 * leaves * size)
