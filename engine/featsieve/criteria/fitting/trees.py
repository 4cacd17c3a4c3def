"""The tree models on one fold. No scaling changes a tree, so they take the columns as they are."""

from collections.abc import Callable

from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.trees.boosting import Boosting
from featsieve.trees.forest import Forest, Growth
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Floats, Ints


class _TreeModel(FoldModel):
    """A model that is grown anew for each subset."""

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        for columns, own in zip(moves.afresh().edits, decisions, strict=True):
            yield from self._predict(columns[columns >= 0], own)

    def _predict(self, columns: Ints, decisions: Floats) -> Steps[None]:
        raise NotImplementedError


class ForestModel(_TreeModel):
    """A random forest, or without `bagged` and with one tree, a decision tree."""

    def __init__(self, fold: Fold, weights: Floats, growth: Growth, tried: Callable[[int], int], bagged: bool) -> None:
        """`tried` gives how many of so many columns a node draws."""
        columns = RankedColumns(fold.train.copy(), fold.test)
        self._forest = Forest(columns, fold.labels, fold.target, weights)
        self._growth = growth
        self._tried = tried
        self._draws = len(fold.labels) if bagged else 0

    def _predict(self, columns: Ints, decisions: Floats) -> Steps[None]:
        return self._forest.predict(columns, self._growth, self._tried(len(columns)), self._draws, decisions)

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return self._forest.importances(columns, self._growth, self._tried(len(columns)), self._draws)


class BoostingModel(_TreeModel):
    """Gradient boosting, whose stages each count at this `rate`."""

    def __init__(self, fold: Fold, growth: Growth, rate: float) -> None:
        columns = RankedColumns(fold.train.copy(), fold.test)
        self._boosting = Boosting(columns, fold.labels, fold.target, fold.row_weights)
        self._growth = growth
        self._rate = rate

    def _predict(self, columns: Ints, decisions: Floats) -> Steps[None]:
        return self._boosting.predict(columns, self._growth, self._rate, decisions)

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return self._boosting.importances(columns, self._growth, self._rate)
