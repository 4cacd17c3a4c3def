"""A criterion's model on one split of the rows."""

from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import softmax

from featsieve.criteria.cross_validated.fold import Fold, FoldModel, Output, SplitModel, Trial
from featsieve.criteria.cross_validated.measures import Measure
from featsieve.data.columns.design import Design
from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.samples import Split
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_NEVER = -1e300
"""The logit or the margin of a class that the training rows lack."""


class Learner(Protocol):
    """What cross-validation needs of a criterion."""

    output: ClassVar[Output]
    exact: ClassVar[bool]
    leaves_self_out: ClassVar[bool]
    failure: ClassVar[str]

    @property
    def cv(self) -> CrossValidation: ...

    @property
    def scoring_name(self) -> str: ...

    def fold(self, design: Design, split: Split) -> Fold: ...

    def model(self, fold: Fold) -> FoldModel: ...

    def measure(self, classes: list[str]) -> Measure: ...


class FittedFold:
    """One fold's model, answering in all of the design's classes even where its training rows lack some."""

    def __init__(self, learner: Learner, design: Design, test_rows: Ints, fold: Fold) -> None:
        self.model = None if len(fold.classes) == 1 else learner.model(fold)
        self.truth = design.labels[test_rows]
        self.weights = design.samples.row_weights[test_rows]
        self._answered = fold.target.decision_count
        self._wanted = design.target.decision_count
        self._present = np.flatnonzero(np.isin(design.classes, fold.classes))
        self._impossible = 0.0 if learner.output == "probabilities" else _NEVER

    def decide(self, moves: Moves) -> Steps[Floats]:
        """Moves x classes x test rows."""
        decisions = np.empty((moves.total, self._answered, len(self.truth)))
        if self.model is None:
            decisions[:] = 1
        else:
            yield from self.model.decide(moves, decisions) or ()
        if self._answered == self._wanted:
            return decisions
        complete = np.full((moves.total, self._wanted, len(self.truth)), self._impossible)
        complete[:, self._present] = decisions
        complete[np.isnan(decisions[:, 0, 0])] = np.nan
        return complete


class LearnerOnSplit(SplitModel):
    """Prepares the fold when a subset first needs it."""

    def __init__(self, learner: Learner, design: Design, split: Split) -> None:
        self._learner = learner
        self._design = design
        self._split = split
        self._measure = learner.measure(design.classes)

    @cached_property
    def _fitted(self) -> FittedFold:
        fold = self._learner.fold(self._design, self._split)
        return FittedFold(self._learner, self._design, self._split[1], fold)

    def trial(self, columns: Ints) -> Steps[Trial]:
        train, test = self._split
        target = self._design.target
        labels = self._design.labels
        weights = self._design.samples.row_weights
        measure = self._measure
        if len(columns):
            [decisions] = yield from self._fitted.decide(Moves.listing([columns]))
        else:
            decisions = measure.baseline(target, labels[train], weights[train], len(test))

        def score(factors: Floats | None) -> float:
            return measure.score(decisions, labels[test], weights[test] if factors is None else weights[test] * factors)

        # Folds may differ in their models, whose probabilities can be pooled where their logarithms cannot.
        are_logarithms = self._learner.output in ("logits", "log_joint") and len(decisions) > 1
        return Trial(target.predicted(decisions), score, softmax(decisions, axis=0) if are_logarithms else decisions)

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        model = self._fitted.model
        return at_once(None) if model is None else model.importances(columns)
