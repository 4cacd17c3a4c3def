"""LightGBM on one fold, through its own API: scikit-learn's wrapper takes nearly as long again as a small fit."""

from typing import Any

import lightgbm
import numpy as np

from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints, Json


class LightgbmModel(FoldModel):
    def __init__(self, fold: Fold, weights: Floats, stages: int, settings: Json) -> None:
        assert fold.native
        self._fold, self._native, self._stages = fold, fold.native, stages
        self._weights = weights if np.ptp(weights) or weights[0] != 1 else None
        classes = len(fold.classes)
        objective: Json = {"objective": "multiclass", "num_class": classes} if classes > 2 else {}
        objective = objective or {"objective": "binary" if classes else "regression"}
        self._settings = (
            settings | objective | {"verbose": -1, "num_threads": 1, "force_col_wise": True, "metric": "None"}
        )

    def _fit(self, rows: Ints) -> Steps[Any]:
        categorical = np.flatnonzero(self._native.categorical[rows]).tolist()
        cells, labels = self._fold.train[rows].T, self._fold.labels
        data = lightgbm.Dataset(
            cells, labels, weight=self._weights, categorical_feature=categorical, params=self._settings
        )
        booster = lightgbm.Booster(self._settings, data)
        for stage in range(self._stages):
            # With no sampling, a stage that finds no split is followed only by others like it.
            if booster.update() and self._settings["subsample"] == self._settings["colsample_bytree"] == 1:
                break
            if stage % 8 == 7:
                yield
        return booster

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        for columns, own in zip(moves.afresh().edits, decisions, strict=True):
            rows = np.unique(self._native.row_of[columns[columns >= 0]])
            booster = yield from self._fit(rows)
            own[len(own) == 2 :] = booster.predict(self._fold.test[rows].T, num_threads=1).T
            if len(own) == 2:
                own[0] = 1 - own[1]

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        rows, places, widths = np.unique(self._native.row_of[columns], return_inverse=True, return_counts=True)
        gains: Floats = (yield from self._fit(rows)).feature_importance("gain")
        return (gains / widths)[places]
