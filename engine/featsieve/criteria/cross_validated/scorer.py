"""Cross-validation of any model on batches of subsets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from featsieve.criteria.base import Scorer, mean_of_folds
from featsieve.criteria.cross_validated.fold import Fold
from featsieve.criteria.cross_validated.scorable import ScorableFolds, scorable_folds
from featsieve.criteria.cross_validated.split_model import FittedFold, Learner, LearnerOnSplit
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.steps import Steps, finish
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.types import Floats, Ints

_DECISION_CELLS = 1 << 22
"""A batch is scored in pieces whose decisions take at most 32 MB."""


class CrossValidatedScorer(Scorer):
    """J is the mean of the folds' scores. Where some fold has none, as in leave-one-out, the folds are pooled."""

    def __init__(self, learner: Learner, design: Design, keeps_folds: bool) -> None:
        self.exact = learner.exact
        self.failure = learner.failure
        self._learner = learner
        self._design = design
        self._measure = learner.measure(design.classes)
        self._keeps_folds = keeps_folds
        self._kept: dict[int, FittedFold] = {}
        self._leaves_one_out = learner.cv.kind == "leave_one_out"

    @cached_property
    def _scorable(self) -> ScorableFolds:
        return ScorableFolds([], pooled=True) if self._leaves_one_out else scorable_folds(self._learner, self._design)

    @property
    def _splits(self) -> Sequence[Split]:
        return self._scorable.splits

    @property
    def fold_count(self) -> int:
        return 1 if self._scorable.pooled else len(self._splits)

    def _folds(self, places: range) -> Iterator[FittedFold]:
        """Each is made when it is first wanted, so that making them can be paused too."""
        whole = None
        if self._leaves_one_out:
            everyone = np.arange(len(self._design.samples))
            places = range(1 if self._learner.leaves_self_out else len(everyone))
            if len(self._kept) < len(places):
                whole = self._learner.fold(self._design, (everyone, everyone))
        elif self._scorable.pooled:
            places = range(len(self._splits))
        for place in places:
            fitted = self._kept.get(place) or self._fitted(place, whole)
            if self._keeps_folds:
                self._kept[place] = fitted
            yield fitted

    def _fitted(self, place: int, whole: Fold | None) -> FittedFold:
        """`whole` is a fold of all the rows, from which those of leave-one-out are made."""
        learner = self._learner
        design = self._design
        if whole is None:
            split = self._splits[place]
            return FittedFold(learner, design, split[1], learner.fold(design, split))
        if learner.leaves_self_out:
            return FittedFold(learner, design, np.arange(len(design.samples)), whole)
        return FittedFold(learner, design, np.array([place]), _without_row(whole, design, place))

    def _by_fold(self, moves: Moves, folds: range) -> Steps[Floats]:
        parts = []
        for fold in self._folds(folds):
            decisions = yield from fold.decide(moves)
            if self._scorable.pooled:
                parts.append(decisions)
            else:
                parts.append(self._measure.summary(decisions, fold.truth, fold.weights))
            yield
        return self._measure.scores([self._pooled_summary(parts)] if self._scorable.pooled else parts)

    def _pooled_summary(self, by_fold: list[Floats]) -> Floats:
        samples = self._design.samples
        tested = self._all_tested()
        decisions = np.concatenate(by_fold, axis=2)
        has_failed = np.isnan([own[:, 0, 0] for own in by_fold]).any(axis=0)
        decisions[has_failed, 0, 0] = np.nan
        return self._measure.summary(decisions, samples.labels[tested], samples.row_weights[tested])

    def _all_tested(self) -> Ints:
        if self._leaves_one_out:
            return np.arange(len(self._design.samples))
        return np.concatenate([test for _, test in self._splits])

    def score_on_folds(self, moves: Moves, folds: range) -> Steps[Floats]:
        classes = self._design.target.decision_count
        cells_of_a_move = classes * (len(self._design.samples) + classes * len(self._splits))
        most = max(1, _DECISION_CELLS // cells_of_a_move)
        scores = np.empty((len(folds), moves.total))
        for start in range(0, moves.total, most):
            piece = moves if most >= moves.total else moves.take(slice(start, start + most))
            scores[:, start : start + most] = yield from self._by_fold(piece, folds)
        return scores

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        return mean_of_folds((yield from self.score_on_folds(moves, range(self.fold_count))))

    def score_moves(self, moves: Moves) -> Floats:
        return finish(self.score_in_steps(moves))

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        return (yield from self._by_fold(Moves.listing([columns]), range(self.fold_count)))[:, 0]

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        design = self._design.on_columns(columns)
        rows = design.samples.drawn(np.arange(len(design.samples)), self._learner.cv.max_rows)
        return LearnerOnSplit(self._learner, design, (rows, rows[:1])).importances(np.arange(len(columns)))

    def empty_score(self) -> float:
        everyone = np.arange(len(self._design.samples))
        splits = [(everyone, self._all_tested())] if self._scorable.pooled else self._splits
        models = [LearnerOnSplit(self._learner, self._design, split) for split in splits]
        return float(np.nan_to_num(np.mean([finish(model.trial(NOTHING)).score(None) for model in models])))


def _without_row(whole: Fold, design: Design, row: int) -> Fold:
    """A fold of leave-one-out, which imputes and scales on all the rows."""
    others = np.delete(np.arange(len(whole.labels)), row)
    samples = design.samples.take(others)
    return replace(
        whole,
        train=whole.train.take(others, axis=1),
        labels=samples.labels,
        target=samples.target,
        weights=samples.weights,
        test=whole.train[:, row : row + 1].copy(),
        leaves_self_out=False,
    )
