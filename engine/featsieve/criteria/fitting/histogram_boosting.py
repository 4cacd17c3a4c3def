"""Histogram boosting on one fold. No scaling changes a tree, so it takes the columns as they are."""

import numpy as np

from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.steps import Steps
from featsieve.subsets.moves import NONE, Moves
from featsieve.trees.histogram_boosting import BinnedColumns, Booster, BoostingSettings
from featsieve.types import Floats, Ints


class HistogramBoostingModel(FoldModel):
    """Remembers the gains of its last fit, since elimination asks for a subset's score and then for those."""

    def __init__(self, fold: Fold, weights: Floats, bins: int, settings: BoostingSettings) -> None:
        self._booster = Booster(BinnedColumns(fold.train, fold.test, bins), fold.labels, fold.target, weights)
        self._settings = settings
        self._last_gains: dict[bytes, Floats] = {}

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        for columns, own in zip(moves.afresh().edits, decisions, strict=True):
            outputs = yield from self._fit(columns[columns != NONE])
            # With two classes, the first has a logit of 0.
            own[0] = 0
            own[-len(outputs) :] = outputs

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        if columns.tobytes() not in self._last_gains:
            yield from self._fit(columns)
        return np.array(self._last_gains[columns.tobytes()])

    def _fit(self, columns: Ints) -> Steps[Floats]:
        outputs, gains = yield from self._booster.fit(columns, self._settings)
        self._last_gains = {columns.tobytes(): gains}
        return outputs
