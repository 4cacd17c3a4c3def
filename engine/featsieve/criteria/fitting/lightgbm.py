"""LightGBM on one fold, through its own API: scikit-learn's wrapper takes nearly as long again as a small fit."""

from typing import Any

import lightgbm
import numpy as np

# These private names are why pyproject.toml caps LightGBM's version.
from lightgbm.basic import _LIB, _safe_call

from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.errors import SearchError
from featsieve.steps import Steps
from featsieve.subsets.moves import NONE, Moves
from featsieve.types import Floats, Ints, Json

_BUNDLED_SHARE = 0.4
"""LightGBM may bundle a feature with others where one value fills more than this share of it."""
_MOST_JOINED = 32
_STAGES_A_STEP = 8
_PREDICTED_CELLS = 1 << 22
_QUIET_AND_ALONE = {"verbose": -1, "num_threads": 1, "force_col_wise": True, "metric": "None"}


class LightgbmModel(FoldModel):
    """Remembers the gains of its last fit, since elimination asks for a subset's score and then for those."""

    def __init__(self, fold: Fold, weights: Floats, stages: int, settings: Json) -> None:
        assert fold.native
        self._fold = fold
        self._native = fold.native
        self._stages = stages
        self._weights = None if (weights == 1).all() else weights
        self._settings = _objective(fold, settings.get("objective")) | settings | _QUIET_AND_ALONE
        self._alone: dict[int, Any] = {}
        self._last_gains: dict[bytes, Floats] = {}

    def _binned(self, rows: Ints) -> Any:
        cells = self._fold.train if len(rows) == len(self._fold.train) else self._fold.train[rows]
        return lightgbm.Dataset(
            cells.T,
            self._fold.labels,
            weight=self._weights,
            feature_name=[f"x{row}" for row in rows],
            categorical_feature=np.flatnonzero(self._native.categorical[rows]).tolist(),
            params=self._settings,
        ).construct()

    def _binned_alone(self, row: int) -> Any:
        """None for a feature that is mostly one value, since LightGBM bundles those with their neighbours."""
        if row not in self._alone:
            cells = self._fold.train[row]
            bundled = np.unique(cells, return_counts=True)[1].max() > _BUNDLED_SHARE * len(cells)
            self._alone[row] = None if bundled else self._binned(np.array([row]))
        return self._alone[row]

    def _dataset(self, rows: Ints) -> Any:
        """Joined from features that are binned once a fold, where that gives the same model and is quicker."""
        if len(rows) > _MOST_JOINED or None in (parts := [self._binned_alone(row) for row in rows.tolist()]):
            return self._binned(rows)
        joined = parts[0].subset(np.arange(len(self._fold.labels))).construct()
        for part in parts[1:]:
            # `Dataset.add_features_from` makes this call, and then warns twice whatever the data.
            _safe_call(_LIB.LGBM_DatasetAddFeaturesFrom(joined._handle, part._handle))
        return joined

    def _fit(self, rows: Ints) -> Steps[Any]:
        booster = lightgbm.Booster(self._settings, self._dataset(rows))
        draws_nothing = self._settings["subsample"] == self._settings["colsample_bytree"] == 1
        for stage in range(1, self._stages + 1):
            found_no_split = booster.update()
            if found_no_split and draws_nothing:
                break
            if stage % _STAGES_A_STEP == 0:
                yield
        self._last_gains = {rows.tobytes(): booster.feature_importance("gain")}
        return booster

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        for columns, own in zip(moves.afresh().edits, decisions, strict=True):
            rows = np.unique(self._native.row_of[columns[columns != NONE]])
            booster = yield from self._fit(rows)
            # With two classes, it gives only the second's probability.
            answered = own[1:] if len(own) == 2 else own
            step = _PREDICTED_CELLS // len(rows) + 1
            for start in range(0, own.shape[1], step):
                cells = self._fold.test[rows, start : start + step]
                answered[:, start : start + step] = booster.predict(cells.T, num_threads=1).T
            if len(own) == 2:
                own[0] = 1 - own[1]

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        rows, places, widths = np.unique(self._native.row_of[columns], return_inverse=True, return_counts=True)
        if rows.tobytes() not in self._last_gains:
            yield from self._fit(rows)
        return (self._last_gains[rows.tobytes()] / widths)[places]


def _objective(fold: Fold, named: str | None) -> Json:
    """Raises SearchError where the target lies outside the named objective's range."""
    if named in ("poisson", "tweedie") and fold.labels.min() < 0:
        raise SearchError(f"The objective {named} needs a target that is never negative. Use regression.")
    if named == "gamma" and fold.labels.min() <= 0:
        raise SearchError("The objective gamma needs a target that is always positive. Use tweedie or regression.")
    classes = fold.target.decision_count
    if classes > 2:
        return {"objective": "multiclass", "num_class": classes}
    return {"objective": "binary" if classes == 2 else "regression"}
