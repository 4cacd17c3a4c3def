"""Scores a subset by the best of several models."""

import numpy as np

from featsieve.criteria.base import Scorer
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import SplitModel, Trial
from featsieve.criteria.cross_validated.scorer import CrossValidatedScorer
from featsieve.criteria.models.linear import Linear
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.errors import SearchError
from featsieve.steps import Steps, at_once, finish
from featsieve.subsets.moves import Moves
from featsieve.types import Bools, Floats, Ints


def barred_columns(model: CrossValidated, models: list[CrossValidated], design: Design) -> Bools:
    """Marks the columns for which this model does not compete with the others.

    A line follows a wild cell without bound, and no fold shows that unless it happens to hold out that very row.
    """
    if not isinstance(model, Linear) or all(isinstance(other, Linear) for other in models):
        return np.zeros(design.width, bool)
    features = design.table.info.features
    return np.array([features[feature].outliers for feature in design.features.tolist()], bool)


class BestScorer(Scorer):
    """J is the highest of the models' own. A model that fails on a subset does not compete for it."""

    def __init__(self, models: list[CrossValidated], design: Design, keeps_folds: bool) -> None:
        self.exact = all(model.exact for model in models)
        self.failure = models[0].failure
        self._models = models
        self._design = design
        self._kept = [CrossValidatedScorer(model, design, keeps_folds=True) for model in models] if keeps_folds else []
        self._barred = [barred_columns(model, models, design) for model in models]
        self._winners: dict[bytes, int] = {}
        """Of the subsets that were scored alone, since a job asks for its answer's model after its J."""

    def _by_model(self, moves: Moves) -> Steps[Floats]:
        """Models x moves."""
        scores = np.empty((len(self._models), moves.total))
        if self._kept and moves.total > 1:
            for own, scorer in zip(scores, self._kept, strict=True):
                own[:] = yield from scorer.score_in_steps(moves)
        else:
            columns, narrow_moves = moves.compacted()
            for own, model in zip(scores, self._models, strict=True):
                own[:] = yield from self._scorer_on(model, columns).score_in_steps(narrow_moves)
        for own, barred in zip(scores, self._barred, strict=True):
            if barred.any():
                own[moves.sums(np.append(barred, False).astype(np.int64)) > 0] = np.nan
        return scores

    def _scorer_on(self, model: CrossValidated, columns: Ints) -> Scorer:
        return CrossValidatedScorer(model, self._design.on_columns(columns), keeps_folds=False)

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        scores = yield from self._by_model(moves)
        if moves.total == 1:
            self._winners[np.array(moves.subset(0)).tobytes()] = int(np.nan_to_num(scores, nan=-np.inf).argmax())
        return np.asarray(np.fmax.reduce(scores))

    def score_moves(self, moves: Moves) -> Floats:
        return finish(self.score_in_steps(moves))

    def winner(self, columns: Ints) -> Steps[CrossValidated]:
        """The model with the highest J on these columns, which ascend. With none, any model will do."""
        if not len(columns):
            return self._models[0]
        if columns.tobytes() not in self._winners:
            yield from self.score_in_steps(Moves.listing([columns]))
        return self._models[self._winners[columns.tobytes()]]

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        model = yield from self.winner(columns)
        return (yield from self._scorer_on(model, columns).fold_scores(np.arange(len(columns))))

    def empty_score(self) -> float:
        return CrossValidatedScorer(self._models[0], self._design, keeps_folds=False).empty_score()


class BestOnSplit(SplitModel):
    """Fits the model that does best in folds of the training rows."""

    def __init__(self, models: list[CrossValidated], design: Design, split: Split) -> None:
        self._models = models
        self._design = design
        self._split = split

    def trial(self, columns: Ints) -> Steps[Trial]:
        train, test = self._split
        try:
            model = yield from BestScorer(self._models, self._design.on_rows(train), keeps_folds=False).winner(columns)
        except SearchError:
            model = self._models[0]
        train = self._design.samples.drawn(train, model.cv.max_rows)
        return (yield from model.trial(self._design, (train, test), columns))

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        return at_once(None)
