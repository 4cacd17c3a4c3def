"""What a path search will do on a problem. It follows from the spec and the table's description alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from featsieve.costs import NANOSECOND, paths
from featsieve.criteria.best_model import BestModel
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.scorings import Scoring
from featsieve.criteria.models.histogram_boosting import HistogramBoosting
from featsieve.data.rows.folds import CrossValidation
from featsieve.errors import SpecError
from featsieve.evaluation.problem import SearchProblem
from featsieve.searches.path.sizes import path_sizes
from featsieve.steps import Steps
from featsieve.types import Floats, Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits

NEGLIGIBLE = 0.005
"""Half a point of AUC or R squared."""
_NEGLIGIBLE_SKILL = 0.01
"""Of the Brier skill. On the development tables it costs as much AUC as that."""
_COUNTS_OF_ERRORS = ("accuracy", "balanced_accuracy")
_TRAINING_SHARE = 0.75
_TALL_ROWS = 8000
_NEAR = 3.4
"""A size counts in the choice of an order from this many times smaller to this many times larger."""


@dataclass(frozen=True)
class Hint:
    """What the folds found, for the order that is made from all the rows."""

    order: Ints
    """By the units' mean place in the folds' orders."""
    size: int


@dataclass(frozen=True)
class Ranker(ABC):
    """One way to put the free units in order."""

    models: tuple[int, ...]
    """The places, among the plan's models, of those that score its path."""

    def suits(self, model: int, size: int) -> bool:
        return model in self.models

    @abstractmethod
    def order(self, fits: "Fits", random: np.random.Generator, hint: Hint | None) -> Steps[Ints]:
        """Some or all of the free units, best first, from the training rows of `fits` alone."""

    @abstractmethod
    def seconds(self, plan: "PathPlan", in_fold: bool) -> float:
        """On a fold's training rows or on all, and without the fits that also score its path."""

    def working_bytes(self, problem: SearchProblem) -> float:
        return 0


@dataclass(frozen=True)
class PathPlan:
    problem: SearchProblem
    criterion: CrossValidated
    """Whose folds, scoring and models give the evidence."""
    rankers: tuple[Ranker, ...] = ()

    @staticmethod
    def under_usual_models(problem: SearchProblem) -> "PathPlan":
        """With the job's own folds and scoring, where it has those."""
        own = problem.criterion
        if isinstance(own, BestModel):
            return PathPlan(problem, own)
        shared = {name: getattr(own, name, None) for name in ("scoring", "positive_class", "cost_matrix")}
        cv = own.cv if isinstance(own, CrossValidated) else CrossValidation()
        try:
            return PathPlan(problem, BestModel().model_copy(update={**shared, "cv": cv}).resolve(problem.info))
        except SpecError:
            # The rows are too few for folds. An order needs a model all the same.
            scoring = cast(Scoring, problem.info.target_kind.default_scoring)
            return PathPlan(problem, HistogramBoosting(scoring=scoring, min_samples_leaf=1))

    @staticmethod
    def under_own_model(problem: SearchProblem) -> "PathPlan":
        """Under the usual ones where the criterion has none."""
        if isinstance(problem.criterion, CrossValidated):
            return PathPlan(problem, problem.criterion)
        return PathPlan.under_usual_models(problem)

    def with_rankers(self, *rankers: Ranker) -> "PathPlan":
        return replace(self, rankers=rankers)

    @property
    def is_under_own_model(self) -> bool:
        """Whether the evidence is by the job's own criterion, so that validation can use it."""
        return self.criterion is self.problem.criterion

    @cached_property
    def models(self) -> list[CrossValidated]:
        return self.criterion.members if isinstance(self.criterion, BestModel) else [self.criterion]

    @cached_property
    def held(self) -> int:
        """How many free units a model is fitted to at once: all, unless they would take too much memory."""
        space = self.problem.space
        memory = self.trial_bytes(space.count)
        if memory <= paths.TRIAL_BYTES:
            return space.count
        return max(int(space.count * paths.TRIAL_BYTES / memory), space.low, 1)

    @cached_property
    def is_slow(self) -> bool:
        """Whether one fit takes so long that the path should have few."""
        is_named = not isinstance(self.criterion, BestModel)
        return is_named and self.fit_seconds(0, self.held) > paths.SLOW_FIT_SECONDS

    @cached_property
    def sizes(self) -> list[int]:
        """The path's, in free units."""
        return path_sizes(self.problem.space, self.held, self.is_slow)

    @cached_property
    def traced_sizes(self) -> list[int]:
        """Those that the folds score. Where the size is bounded, far ones would have no part in the choice."""
        space = self.problem.space
        if self.problem.shared_folds:
            return self.sizes
        near = [size for size in self.sizes if space.low / _NEAR <= size <= max(space.high, 1) * _NEAR]
        # Validation scores all the features, and must know under which model.
        return sorted({*near, self.held}) if self.problem.in_fold else near or [self.held]

    @property
    def usual_folds(self) -> int:
        return 3 if self.is_slow or self.problem.shape.rows >= _TALL_ROWS else 4

    @property
    def fold_count(self) -> int:
        """How many folds the rows are cut into. 0 where nothing is left to choose."""
        problem = self.problem
        chooses_size = problem.space.low < problem.space.high and problem.choose == "search"
        chooses_model = len(self.models) > 1 and problem.in_fold and self.is_under_own_model
        if problem.shared_folds:
            return problem.shared_folds
        return self.usual_folds if chooses_size or chooses_model or len(self.rankers) > 1 else 0

    @property
    def goes_by_brier(self) -> bool:
        """A count of errors is mostly ties and luck, so by default the smooth Brier score shapes the curve."""
        has_chances = all(model.compiled and model.output != "margins" for model in self.models)
        return self.problem.tolerance is None and self.criterion.scoring_name in _COUNTS_OF_ERRORS and has_chances

    def tolerance(self, curve: Floats) -> float:
        """In the units of this curve of merits."""
        if self.problem.tolerance is not None:
            return self.problem.tolerance
        if self.goes_by_brier:
            return _NEGLIGIBLE_SKILL
        return negligible(self.criterion, curve[0], curve.max())

    def is_worth_fitting(self, model: int, size: int) -> bool:
        """One of several models sits out the sizes at which it would take far longer than the last."""
        allowed = max(paths.OPTIONAL_FIT_SECONDS, paths.OPTIONAL_FIT_FACTOR * self.fit_seconds(-1, size))
        return self.fit_seconds(model, size) <= allowed

    def scored_by(self, ranker: Ranker, model: int, size: int) -> bool:
        """At the end of the path all the orders meet, and every model has its say."""
        return (size == self.held or ranker.suits(model, size)) and self.is_worth_fitting(model, size)

    def training_rows(self, in_fold: bool) -> float:
        return self.problem.shape.rows * (_TRAINING_SHARE if in_fold else 1)

    def fit_seconds(self, model: int, size: int) -> float:
        """Of a model that is already prepared, on one fold."""
        own = self.models[model]
        rows = self.problem.shape.rows
        train = min(_TRAINING_SHARE * rows, own.cv.max_rows or rows)
        test = min((1 - _TRAINING_SHARE) * rows, self.criterion.cv.max_rows or rows)
        cost = own.fold_cost(train, test, self.problem.shape.classes, self.problem.columns_of(size))
        return (cost.fresh + paths.TRIAL_NS + paths.MERIT_NS * test * self.problem.shape.classes) * NANOSECOND

    def trial_bytes(self, size: int) -> float:
        shape = self.problem.shape
        columns = self.problem.columns_of(size)
        return max(
            model.trial_cost(shape, _TRAINING_SHARE * shape.rows, (1 - _TRAINING_SHARE) * shape.rows, columns)[1]
            for model in self.models
        )

    @cached_property
    def tracing_seconds(self) -> float:
        """Of one fold."""
        rows = self.problem.shape.rows
        fits = {
            (place if size < self.held else 0, model, size)
            for place, ranker in enumerate(self.rankers)
            for model in range(len(self.models))
            for size in self.traced_sizes
            if self.scored_by(ranker, model, size)
        }
        cells = sum(min(rows, model.cv.max_rows or rows) for model in self.models) * self.problem.columns_of(self.held)
        ranking = sum(ranker.seconds(self, in_fold=True) for ranker in self.rankers)
        fitting = sum(self.fit_seconds(model, size) for _, model, size in fits)
        return ranking + fitting + cells * paths.PREPARING_NS * NANOSECOND

    @cached_property
    def ranking_seconds(self) -> float:
        """Of the order on all the rows, by whichever ranker wins."""
        return sum(ranker.seconds(self, in_fold=False) for ranker in self.rankers) / len(self.rankers)


def negligible(criterion: CrossValidated, *scores: float) -> float:
    """A loss that does not matter. A scoring with no fixed range is measured by the largest of some `scores`."""
    return NEGLIGIBLE if criterion.ceiling == 1 else NEGLIGIBLE * max(map(abs, scores))
