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
from featsieve.searches.path.models import PathModels
from featsieve.steps import Steps
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits

_TALL_ROWS = 8000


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
class PathPlan(PathModels):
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

    def scored_by(self, ranker: Ranker, model: int, size: int) -> bool:
        """At the end of the path all the orders meet, and every model has its say."""
        return (size == self.held or ranker.suits(model, size)) and self.is_worth_fitting(model, size)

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
