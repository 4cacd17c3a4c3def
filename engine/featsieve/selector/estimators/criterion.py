"""A caller's own estimator as a criterion. It is fitted as it is, to the chosen columns as they came."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self

import numpy as np
import sklearn
from pydantic import PrivateAttr
from sklearn.utils.parallel import Parallel, delayed

from featsieve.costs import Cost
from featsieve.costs.estimators import estimator_fold_cost
from featsieve.criteria.base import Scorer, Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import SplitModel
from featsieve.criteria.cross_validated.measures import Measure
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.data.table import TableInfo
from featsieve.selector.estimators.boosters import tree_count
from featsieve.selector.estimators.fitting import Fitter
from featsieve.selector.estimators.on_split import EstimatorOnSplit
from featsieve.selector.estimators.setup import Setup
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.targets import TARGETS
from featsieve.types import Floats, Ints

_SUBSETS_A_PROCESS = 16
"""In one batch: enough that handing them out takes little of the time."""


class CallerEstimator(CrossValidated):
    """The cross-validated score of an estimator that lives in this process."""

    name: Literal["estimator"] = "estimator"
    scale: Literal["standard", "none"] = "none"
    estimator: str
    """What the caller gave, in words."""
    scorer: str
    """The same for the scoring. `scoring` is set too where one of ours equals it."""
    positive_class: str | None = None
    """The class that such a scoring is about."""
    trees: int = 0
    """How many trees a fit grows, which effort is planned by."""
    slowness: float = 1.0
    """How many times longer than planned a fit takes. It is timed only where the answer may depend on the clock."""

    tasks = tuple(TARGETS)
    weighs_rows = True
    compiled = False

    _setup: Setup = PrivateAttr()
    _processes: int = PrivateAttr()

    @staticmethod
    def of(setup: Setup, scoring: str, processes: int) -> "CallerEstimator":
        criterion = CallerEstimator(estimator=repr(setup.estimator), scorer=scoring, trees=tree_count(setup.estimator))
        criterion._setup = setup
        criterion._processes = processes
        return criterion

    @property
    def setup(self) -> Setup:
        return self._setup

    def with_setup(self, setup: Setup) -> Self:
        copy = self.model_copy()
        copy._setup = setup
        return copy

    def timed(self, features: Ints) -> Self:
        """A copy that knows how long a fit to these features takes."""
        planned = self.fold_cost(len(self.setup.data.y), 0, 1, len(features)).fresh
        taken = self.setup.nanoseconds_to_fit(features) / self._processes
        return self.model_copy(update={"slowness": self.slowness * taken / planned})

    @property
    def scoring_name(self) -> str:
        return self.scorer

    @property
    def has_importances(self) -> bool:
        return True

    def fill_in(self, info: TableInfo, field: str) -> None:
        """The estimator has its own defaults."""

    def column_bytes(self, shape: Shape) -> float:
        return 0

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return estimator_fold_cost(train + test, size, self.trees, self.slowness)

    def measure(self, classes: list[str]) -> Measure:
        positive = classes.index(self.positive_class) if self.positive_class in classes else -1
        return replace(super().measure(classes), positive=positive)

    def prepare(self, design: Design) -> Scorer:
        return EstimatorScorer(self, design, self._processes)

    def on_split(self, design: Design, split: Split) -> SplitModel:
        measure = self.measure(design.classes) if self.scoring or self._custom else None
        return EstimatorOnSplit(self.setup, measure, design, split)


class EstimatorScorer(Scorer):
    """Cross-validates batches of subsets, in several processes where it may."""

    def __init__(self, criterion: CallerEstimator, design: Design, processes: int) -> None:
        self._setup = criterion.setup
        self._design = design
        self._processes = processes
        rows = design.samples.rows
        self._splits = [(rows[train], rows[test]) for train, test in criterion.cv.splits(design.samples)]

    @property
    def pieces_at_once(self) -> int:
        return 1 if self._processes == 1 else _SUBSETS_A_PROCESS * self._processes

    def _fitter(self, columns: Ints) -> Fitter:
        return self._setup.fitter(np.unique(self._design.features[columns[columns >= 0]]))

    def _pieces(self, count: int) -> list[list[list[Split]]]:
        """For each subset, its folds in the lots that a process takes. The last few subsets go fold by fold, so that
        no process is left waiting."""
        in_parts = count % self._processes
        fold_by_fold = [[split] for split in self._splits]
        return [[self._splits]] * (count - in_parts) + [fold_by_fold] * in_parts

    def _by_fold(self, subsets: Iterable[Ints], count: int) -> Floats:
        """Subsets x folds."""
        pieces = self._pieces(count)
        fitters = map(self._fitter, subsets)
        calls = ((fitter, splits) for fitter, lots in zip(fitters, pieces, strict=True) for splits in lots)
        # Its parameters were checked when it was tried out.
        with sklearn.config_context(skip_parameter_validation=True):
            if self._processes == 1:
                outcomes = [fitter.scores(splits) for fitter, splits in calls]
            else:
                outcomes = Parallel(self._processes)(delayed(Fitter.scores)(*call) for call in calls)
        scores = list[float]()
        for outcome, splits in zip(outcomes, (splits for lots in pieces for splits in lots), strict=True):
            if isinstance(outcome, str):
                self.failure = outcome
                scores += [np.nan] * len(splits)
            else:
                scores += outcome
        return np.reshape(scores, (count, len(self._splits)))

    def score_moves(self, moves: Moves) -> Floats:
        scores: Floats = self._by_fold(moves.afresh().edits, moves.total).mean(axis=1)
        return scores

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        return at_once(self._by_fold([columns], 1)[0])

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        everyone = np.arange(len(self._design.samples))
        return EstimatorOnSplit(self._setup, None, self._design, (everyone, everyone)).importances(columns)

    def empty_score(self) -> float:
        scores = self._fitter(NOTHING).scores(self._splits)
        return 0.0 if isinstance(scores, str) else float(np.nan_to_num(np.mean(scores)))
