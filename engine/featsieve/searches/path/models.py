"""The models that score a path on a problem: at which sizes they are fitted, and what that costs."""

from dataclasses import dataclass
from functools import cached_property

from featsieve.costs import NANOSECOND, paths
from featsieve.criteria.best_model import BestModel
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.evaluation.problem import SearchProblem
from featsieve.searches.path.sizes import path_sizes
from featsieve.types import Floats

NEGLIGIBLE = 0.005
"""Half a point of AUC or R squared."""
_NEGLIGIBLE_SKILL = 0.01
"""Of the Brier skill. On the development tables it costs as much AUC as that."""
_COUNTS_OF_ERRORS = ("accuracy", "balanced_accuracy")
_TRAINING_SHARE = 0.75
_NEAR = 3.4
"""A size counts in the choice of an order from this many times smaller to this many times larger."""


@dataclass(frozen=True)
class PathModels:
    problem: SearchProblem
    criterion: CrossValidated
    """Whose folds, scoring and models give the evidence."""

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
        allowed = paths.USUAL_TRIAL_BYTES if isinstance(self.criterion, BestModel) else paths.TRIAL_BYTES
        if memory <= allowed:
            return space.count
        return max(int(space.count * allowed / memory), space.low, 1)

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


def negligible(criterion: CrossValidated, *scores: float) -> float:
    """A loss that does not matter. A scoring with no fixed range is measured by the largest of some `scores`."""
    return NEGLIGIBLE if criterion.ceiling == 1 else NEGLIGIBLE * max(map(abs, scores))
