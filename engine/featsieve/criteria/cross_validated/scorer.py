"""Cross-validation of any classifier on batches of subsets."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Protocol

import numpy as np

from featsieve.criteria.base import Scorer
from featsieve.criteria.cross_validated.fold import FOLD_BYTES, Fold, FoldModel, Output
from featsieve.criteria.cross_validated.measures import Measure
from featsieve.data.design import Design, Scaling
from featsieve.data.folds import CrossValidation, Split
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_DECISION_CELLS = 1 << 22


class Learner(Protocol):
    """What cross-validation needs of a criterion."""

    output: ClassVar[Output]
    exact: ClassVar[bool]
    skips_reference_levels: ClassVar[bool]
    leaves_self_out: ClassVar[bool]
    failure: ClassVar[str]

    @property
    def cv(self) -> CrossValidation: ...

    @property
    def scale(self) -> str: ...

    def model(self, fold: Fold) -> FoldModel: ...

    def measure(self, classes: list[str]) -> Measure: ...


class _Fitted:
    """One fold's model, answering in all of the table's classes even where its training rows lack some."""

    def __init__(self, settings: Learner, design: Design, values: Floats, split: Split, common: Scaling | None):
        train_rows, test_rows = split
        train = values.take(train_rows, axis=1)
        scaling = common or Scaling.fit(train)
        test = scaling.impute(values.take(test_rows, axis=1))
        self._present, labels = np.unique(design.labels[train_rows], return_inverse=True)
        classes = [design.classes[label] for label in self._present]
        standard, alone = settings.scale == "standard", train_rows is test_rows
        fold = Fold(train, labels, classes, test, scaling, standard, alone)
        self._model: FoldModel | None = settings.model(fold) if len(classes) > 1 else None
        self._classes = len(design.classes)
        self._impossible = 0.0 if settings.output == "probabilities" else -1e300
        self.truth = design.labels[test_rows]

    def decide(self, moves: Moves) -> Floats:
        decisions = np.empty((moves.total, len(self._present), len(self.truth)))
        if self._model is None:
            decisions[:] = 1
        else:
            self._model.decide(moves, decisions)
        if len(self._present) == self._classes:
            return decisions
        complete = np.full((moves.total, self._classes, len(self.truth)), self._impossible)
        complete[:, self._present] = decisions
        complete[np.isnan(decisions[:, 0, 0])] = np.nan
        return complete


class ClassifierScorer(Scorer):
    def __init__(self, settings: Learner, design: Design, splits: Sequence[Split] | None = None) -> None:
        """Score by the settings' own folds, or on the given training and test rows."""
        self.exact, self.failure = settings.exact, settings.failure
        self.skips_reference_levels = settings.skips_reference_levels
        self.measure = settings.measure(design.classes)
        self._settings, self._design = settings, design
        self._pooled = splits is None and settings.cv.kind == "leave_one_out"
        self._splits = splits or ([] if self._pooled else settings.cv.splits(design.labels, design.groups))
        rows = np.arange(len(design.labels))
        if self._pooled and settings.leaves_self_out:
            self._splits = [(rows, rows)]
        fits = (len(self._splits) or len(rows)) * 2 * design.values.nbytes <= FOLD_BYTES
        self._kept = list(self._fit(slice(None))) if fits else None

    def _fit(self, columns: Ints | slice) -> Iterator[_Fitted]:
        design, rows = self._design, np.arange(len(self._design.labels))
        values = design.values[columns]
        common = Scaling.fit(values := values.copy()) if self._pooled else None
        for split in self._splits or ((np.delete(rows, row), rows[row : row + 1]) for row in rows):
            yield _Fitted(self._settings, design, values, split, common)

    def decide(self, moves: Moves) -> Iterator[tuple[Floats, Ints]]:
        """Each fold's decisions, as moves x classes x test rows, and the true classes of those rows."""
        folds: Iterator[_Fitted] | list[_Fitted] | None = self._kept
        if folds is None:
            columns, moves = moves.compacted()
            folds = self._fit(columns)
        decided = ((fold.decide(moves), fold.truth) for fold in folds)
        if self._pooled and not self._splits:
            decisions, truths = zip(*decided, strict=True)
            return iter([(np.concatenate(decisions, axis=2), np.concatenate(truths))])
        return decided

    def score_moves(self, moves: Moves) -> Floats:
        classes = len(self._design.classes)
        most = max(1, _DECISION_CELLS // (classes * (len(self._design.labels) + classes * len(self._splits))))
        if moves.total > most:
            parts = [moves.take(slice(start, start + most)) for start in range(0, moves.total, most)]
            return np.concatenate([self.score_moves(part) for part in parts])
        by_fold = self.measure.of_folds(self.decide(moves))
        # Summed fold by fold, so that a subset's mean does not depend on the batch that it came in.
        return sum(by_fold, np.zeros(moves.total)) / len(by_fold)

    def fold_scores(self, columns: Ints) -> Floats:
        return self.measure.of_folds(self.decide(Moves.listing([columns])))[:, 0]
