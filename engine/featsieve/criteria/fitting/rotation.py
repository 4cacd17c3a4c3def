"""Fits a subset with far more columns than rows on a rotation of it that has no more columns than rows.

A model that sees only the rows' inner products and distances cannot tell the difference.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from featsieve.costs.models import ROTATED_FROM_COLUMNS_A_ROW
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.columns.scaling import Scaling
from featsieve.steps import Steps
from featsieve.subsets.moves import NONE, NOTHING, Moves
from featsieve.types import Floats, Ints

_BLOCK = 512
"""Columns at a time, so that no copy of a whole wide subset is made."""


class RotatedWhenWide(FoldModel):
    """Passes narrow subsets to the model as they are, and fits wide ones on the principal axes of all the rows."""

    def __init__(self, model: FoldModel, fold: Fold, refit: Callable[[Fold, Ints], FoldModel], edits: bool) -> None:
        """`refit` makes the model for a rotated fold that stands for the given columns. `edits` lets a move reuse its
        base's inner products, which makes the last digits depend on the path."""
        self._model = model
        self._refit = refit
        self._edits = edits
        self._values = np.hstack(fold.centred())
        self._fold = replace(fold, train=np.empty((0, 0)), test=np.empty((0, 0)), standard=False)
        self._base = NOTHING
        self._base_products = self._products(NOTHING)

    @staticmethod
    def pays(fold: Fold) -> bool:
        """Whether any subset of this fold could be wide."""
        rows = len(fold.labels) + len(fold.test.T)
        return len(fold.train) > ROTATED_FROM_COLUMNS_A_ROW * rows

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        named = moves.edits != NONE
        sizes = len(moves.base) + named[:, moves.drops :].sum(axis=1) - named[:, : moves.drops].sum(axis=1)
        wide = sizes > ROTATED_FROM_COLUMNS_A_ROW * self._values.shape[1]
        if not wide.any():
            yield from self._model.decide(moves, decisions) or ()
            return
        for move in range(moves.total):
            alone = slice(move, move + 1)
            decide = self._decide_rotated if wide[move] else self._model.decide
            yield from decide(moves.take(alone), decisions[alone]) or ()

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return self._model.importances(columns)

    def _products(self, columns: Ints) -> Floats:
        """The inner products of all the rows, on these columns."""
        products = np.zeros((self._values.shape[1],) * 2)
        for start in range(0, len(columns), _BLOCK):
            block = self._values[columns[start : start + _BLOCK]]
            products += block.T @ block
        return products

    def _decide_rotated(self, move: Moves, decisions: Floats) -> Steps[None]:
        (columns,) = move.afresh().edits
        columns = columns[columns != NONE]
        if self._edits and len(move.base):
            if not np.array_equal(move.base, self._base):
                self._base = move.base
                self._base_products = self._products(move.base)
            dropped, added = (part[part != NONE] for part in np.split(move.edits[0], [move.drops]))
            products = self._base_products - self._products(dropped) + self._products(added)
        else:
            products = self._products(columns)
        if not np.isfinite(products).all():
            decisions[:] = np.nan
            return
        lengths, directions = np.linalg.eigh(products)
        coordinates = (directions * np.sqrt(lengths.clip(0))).T
        train = np.ascontiguousarray(coordinates[:, : len(self._fold.labels)])
        test = np.ascontiguousarray(coordinates[:, len(self._fold.labels) :])
        rotated = replace(self._fold, train=train, test=test, scaling=Scaling.fit(train))
        yield from self._refit(rotated, columns).decide(Moves.listing([range(len(train))]), decisions) or ()
