"""LightGBM's own estimators as a criterion."""

import ctypes
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from featsieve.costs import NANOSECOND, Cost
from featsieve.costs.boosters import lightgbm_cost
from featsieve.criteria.base import Shape
from featsieve.criteria.cross_validated.classifier import Weighted
from featsieve.criteria.cross_validated.fold import Fold, FoldModel, NativeCells
from featsieve.criteria.models.trees import Count, Depth
from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import Scaling
from featsieve.data.rows.samples import Split
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError

_NOT_LIGHTGBMS = {"name", "scale", "scoring", "cv", "positive_class", "cost_matrix", "class_weight", "n_estimators"}
_LEAF_SLACK = 1.2
"""A leaf holds about this many times its fewest rows."""


class Lightgbm(Weighted):
    """The cross-validated score of LightGBM's `LGBMClassifier` or `LGBMRegressor`, with its own handling of categories
    and gaps. It needs the `lightgbm` extra."""

    name: Literal["lightgbm"] = "lightgbm"
    """Which criterion."""
    objective: Literal["regression", "regression_l1", "huber", "poisson", "gamma", "tweedie"] | None = None
    """For a numeric target, the loss that it fits: by default `regression`, the squared error. `poisson` suits counts,
    `gamma` positive amounts, and `tweedie` amounts that are mostly zero."""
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
    max_bin: int = Field(255, ge=2, le=1024)
    """Into how many bins each feature is cut."""
    cat_smooth: float = Field(10, ge=0, le=1e9)
    """How far a category's effect is drawn towards none, in rows."""
    min_data_per_group: int = Field(100, ge=1, le=1_000_000)
    """The fewest training rows on each side of a split by categories."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Its `random_state`. The job's `seed` does not change it."""

    tasks = ("classification", "regression")
    balances_by_weight = False
    cell_bytes = 9

    @property
    def has_importances(self) -> bool:
        return True

    def check(self, info: TableInfo, field: str) -> None:
        if fault := _installation_fault():
            raise SpecError(f"{field}.name", f"{fault}, or use histogram_boosting")
        if self.objective and info.task != "regression":
            raise SpecError(f"{field}.objective", f"it is for numbers, and the target is {info.target_kind.noun}")
        super().check(info, field)

    def fold(self, design: Design, split: Split) -> Fold:
        """One row of cells for each feature, as the table has them."""
        features = np.unique(design.features)
        samples = design.samples.take(split[0])
        train, test = (design.table.take(features, design.samples.rows[places]) for places in split)
        text = np.isin(features, list(design.table.categories))
        unscaled = Scaling.fit(np.zeros((len(features), 1)))
        native = NativeCells(features.searchsorted(design.features), text)
        return Fold(train, samples.labels, samples.target, samples.weights, test, unscaled, False, native=native)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.lightgbm import LightgbmModel

        settings = self.model_dump(exclude=_NOT_LIGHTGBMS, exclude_none=True)
        settings["subsample_freq"] = 1 if self.subsample < 1 else 0
        return LightgbmModel(fold, self.row_weights(fold), self.n_estimators, settings)

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        leaves = min(
            self.num_leaves, train / self.min_child_samples / _LEAF_SLACK + 1, 2 ** min(self.max_depth or 20, 20)
        )
        outputs = 1 if classes == 2 else classes
        return lightgbm_cost(train, test, outputs, size, self.n_estimators, leaves, self.max_bin)

    def trial_cost(self, shape: Shape, train: float, test: float, size: float) -> tuple[float, float]:
        """Its fold is one copy of the features' cells, with none encoded or scaled."""
        train, test = (min(rows, self.cv.max_rows or rows) for rows in (train, test))
        fit = self.fold_cost(train, test, shape.classes, size)
        return fit.fresh * NANOSECOND, fit.memory + (train + test) * size * self.cell_bytes


@cache
def _installation_fault() -> str | None:
    """Loads only LightGBM's compiled library. Its Python side would bring scikit-learn and pandas into the API."""
    package = find_spec("lightgbm")
    if package is None:
        return (
            "LightGBM is not installed. In featsieve's folder, run `pip install '.[lightgbm]'` for the API and every "
            "worker"
        )
    for folder in package.submodule_search_locations or ():
        for library in Path(folder).glob("*/lib_lightgbm.*"):
            if library.suffix != ".lib":
                try:
                    ctypes.CDLL(str(library))
                except OSError as error:
                    return (
                        f"LightGBM is installed but cannot load ({error}). It needs OpenMP: install libomp on macOS, "
                        "or libgomp on Linux"
                    )
    return None
