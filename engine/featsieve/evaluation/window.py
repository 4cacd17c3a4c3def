"""Scores a table that is too large to prepare whole, on just the columns that each batch names."""

import numpy as np

from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.data.columns.design import Design
from featsieve.steps import Steps, finish
from featsieve.subsets.moves import NONE, Moves
from featsieve.types import Floats, Ints


def scorer_of(criterion: Criterion, design: Design, shape: Shape) -> Scorer:
    """The criterion prepared for the whole design, or where that would take too much memory, a window on it."""
    return criterion.prepare(design) if criterion.holds_every_column(shape) else Window(criterion, design)


class Window(Scorer):
    """Holds the criterion prepared for the columns that were last asked for."""

    def __init__(self, criterion: Criterion, design: Design) -> None:
        self._criterion = criterion
        self._design = design
        self._columns = np.zeros(1, np.int64)
        self._scorer = criterion.prepare(design.on_columns(self._columns))
        self.exact = self._scorer.exact
        self.margin = self._scorer.margin
        self.failure = self._scorer.failure

    @property
    def regularisation(self) -> dict[str, float]:
        return self._scorer.regularisation

    def _showing(self, columns: Ints) -> Scorer:
        """Move the window, unless it holds these columns already."""
        if not np.isin(columns, self._columns).all():
            del self._scorer  # Frees its arrays before the next one's are made.
            self._columns = np.unique(columns)
            self._scorer = self._criterion.prepare(self._design.on_columns(self._columns))
        return self._scorer

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        scorer = self._showing(np.append(moves.base, moves.edits[moves.edits != NONE]))
        edits = np.where(moves.edits == NONE, NONE, self._columns.searchsorted(moves.edits))
        return scorer.score_in_steps(moves._replace(base=self._columns.searchsorted(moves.base), edits=edits))

    def score_moves(self, moves: Moves) -> Floats:
        return finish(self.score_in_steps(moves))

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        return self._showing(columns).fold_scores(self._columns.searchsorted(columns))

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return self._showing(columns).importances(self._columns.searchsorted(columns))

    def empty_score(self) -> float:
        return self._scorer.empty_score()
