"""Cross-validation of any model on batches of subsets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import softmax

from featsieve.criteria.base import Scorer, mean_of_folds
from featsieve.criteria.cross_validated.fold import Fold, FoldModel, Output, Trial
from featsieve.criteria.cross_validated.measures import Measure
from featsieve.data.columns.design import Design
from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.samples import Split
from featsieve.steps import Steps, finish
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.types import Floats, Ints

_DECISION_CELLS = 1 << 22


class Learner(Protocol):
    """What cross-validation needs of a criterion."""

    output: ClassVar[Output]
    exact: ClassVar[bool]
    leaves_self_out: ClassVar[bool]
    failure: ClassVar[str]

    @property
    def cv(self) -> CrossValidation: ...

    def fold(self, design: Design, split: Split) -> Fold: ...

    def model(self, fold: Fold) -> FoldModel: ...

    def measure(self, classes: list[str]) -> Measure: ...


class FittedFold:
    """One fold's model, answering in all of the design's classes even where its training rows lack some."""

    def __init__(self, learner: Learner, design: Design, test_rows: Ints, fold: Fold) -> None:
        self.model = None if len(fold.classes) == 1 else learner.model(fold)
        self.truth, self.weights = design.labels[test_rows], design.samples.row_weights[test_rows]
        self._present = np.flatnonzero(np.isin(design.classes, fold.classes)) if design.classes else np.zeros(1, int)
        self._classes = len(design.classes) or 1
        self._impossible = 0.0 if learner.output == "probabilities" else -1e300

    def decide(self, moves: Moves) -> Steps[Floats]:
        """Moves x classes x test rows."""
        decisions = np.empty((moves.total, len(self._present), len(self.truth)))
        if self.model is None:
            decisions[:] = 1
        else:
            yield from self.model.decide(moves, decisions) or ()
        if len(self._present) == self._classes:
            return decisions
        complete = np.full((moves.total, self._classes, len(self.truth)), self._impossible)
        complete[:, self._present] = decisions
        complete[np.isnan(decisions[:, 0, 0])] = np.nan
        return complete


class CrossValidatedScorer(Scorer):
    def __init__(self, learner: Learner, design: Design, keeps_folds: bool) -> None:
        self.exact, self.failure = learner.exact, learner.failure
        self._learner, self._design, self._measure = learner, design, learner.measure(design.classes)
        self._kept: dict[int, FittedFold] | None = {} if keeps_folds else None
        self._pooled = learner.cv.kind == "leave_one_out"

    @cached_property
    def _splits(self) -> Sequence[Split]:
        return [] if self._pooled else self._learner.cv.splits(self._design.samples)

    @property
    def fold_count(self) -> int:
        return len(self._splits) or 1

    def _folds(self, places: range) -> Iterator[FittedFold]:
        """Each is made when it is first wanted, so that making them can be paused too."""
        learner, design, kept = self._learner, self._design, self._kept
        everyone = np.arange(len(design.samples))
        if self._pooled and not learner.leaves_self_out:
            places = range(len(everyone))
        whole = learner.fold(design, (everyone, everyone)) if self._pooled and len(kept or ()) < len(places) else None
        for place in places:
            if kept is not None and place in kept:
                yield kept[place]
                continue
            if whole is None:
                fitted = FittedFold(learner, design, self._splits[place][1], learner.fold(design, self._splits[place]))
            elif learner.leaves_self_out:
                fitted = FittedFold(learner, design, everyone, whole)
            else:
                fitted = FittedFold(learner, design, everyone[place : place + 1], _without_row(whole, design, place))
            if kept is not None:
                kept[place] = fitted
            yield fitted

    def _by_fold(self, moves: Moves, folds: range) -> Steps[Floats]:
        summaries, samples = [], self._design.samples
        for fold in self._folds(folds):
            decisions = yield from fold.decide(moves)
            summaries.append(decisions if self._pooled else self._measure.summary(decisions, fold.truth, fold.weights))
            yield
        if self._pooled:
            summaries = [self._measure.summary(np.concatenate(summaries, axis=2), samples.labels, samples.row_weights)]
        return self._measure.scores(summaries)

    def score_on_folds(self, moves: Moves, folds: range) -> Steps[Floats]:
        classes = len(self._design.classes) or 1
        most = max(1, _DECISION_CELLS // (classes * (len(self._design.samples) + classes * len(self._splits))))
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
        model = self._learner.model(self._learner.fold(design, (rows, rows[:1])))
        return (yield from model.importances(np.arange(len(columns))))

    def empty_score(self) -> float:
        design, everyone = self._design.on_columns(NOTHING), np.arange(len(self._design.samples))
        trials = [finish(trial_of(self._learner, design, split)) for split in self._splits or [(everyone, everyone)]]
        return float(np.nan_to_num(np.mean([trial.score(None) for trial in trials])))


def trial_of(learner: Learner, design: Design, split: Split) -> Steps[Trial]:
    """A model of all the design's columns. With none, it knows only the training labels."""
    train, test = split
    measure = learner.measure(design.classes)
    labels = design.labels
    weights = design.samples.row_weights
    if design.width:
        fitted = FittedFold(learner, design, test, learner.fold(design, split))
        [decisions] = yield from fitted.decide(Moves.listing([range(design.width)]))
    else:
        decisions = measure.baseline(design.target, labels[train], weights[train], len(test))

    def score(factors: Floats | None) -> float:
        return measure.score(decisions, labels[test], weights[test] if factors is None else weights[test] * factors)

    # Folds may differ in their models, whose probabilities can be pooled where their logarithms cannot.
    are_logarithms = learner.output in ("logits", "log_joint") and len(decisions) > 1
    return Trial(design.target.predicted(decisions), score, softmax(decisions, axis=0) if are_logarithms else decisions)


def _without_row(whole: Fold, design: Design, row: int) -> Fold:
    """A fold of leave-one-out, which imputes and scales on all the rows."""
    others = np.delete(np.arange(len(whole.labels)), row)
    samples = design.samples.take(others)
    train, test = whole.train.take(others, axis=1), whole.train[:, row : row + 1].copy()
    own = replace(whole, train=train, test=test, leaves_self_out=False)
    return replace(own, labels=samples.labels, target=samples.target, weights=samples.weights)
