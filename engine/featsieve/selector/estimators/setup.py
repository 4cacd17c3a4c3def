"""A caller's estimator with all that it is fitted and scored by."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from featsieve.criteria.cross_validated.fold import Trial
from featsieve.data.rows.samples import Samples
from featsieve.errors import SpecError
from featsieve.selector.caller_data import CallerData
from featsieve.selector.cells import library_of
from featsieve.selector.estimators.boosters import stops_early
from featsieve.selector.estimators.fitting import Fitter
from featsieve.selector.estimators.layout import Layout
from featsieve.selector.estimators.parts import final_step
from featsieve.targets import Survival
from featsieve.types import Floats, Ints

_TIMED_FOLDS = 5
_KEPT_TRIALS = 64
"""A path of about fifteen sizes in each of four folds."""


class _EqualRisks(BaseEstimator):  # type: ignore[misc]
    """For survival times, what scikit-learn's dummies are for classes and numbers."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "_EqualRisks":
        return self

    def predict(self, X: Any) -> Floats:
        return np.zeros(len(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Every pair is tied, which concordance counts as a half."""
        return 0.5


@dataclass(frozen=True, eq=False)
class Setup:
    """It makes the `Fitter` for any subset of the features."""

    estimator: Any
    scorer: Any
    data: CallerData
    layout: Layout

    @staticmethod
    def of(estimator: Any, scorer: Any, data: CallerData) -> "Setup":
        """Under which the estimator gets just the subset's columns."""
        return Setup(estimator, scorer, data, Layout(data.names, library_of(data.X)))

    def on_array(self) -> "Setup":
        """Under which it gets a frame of numbers as an array, for an estimator that would make one anyway."""
        return replace(self, data=self.data.as_array())

    def fitter(self, features: Ints) -> Fitter:
        """With no feature, for a model that knows only the labels."""
        data = self.data
        if not len(features):
            return Fitter(self._uninformed(), np.zeros((len(data.y), 1)), data.y, data.table.weights, self.scorer)
        places = data.places[features]
        try:
            estimator = self.layout.estimator_for(self.estimator, places)
        except (KeyError, IndexError) as error:
            raise SpecError("criterion", f"its ColumnTransformer lists a column that X lacks: {error}") from None
        cells = self.layout.input_of(data.columns(features), places)
        return Fitter(estimator, cells, data.y, data.table.weights, self.scorer, self._stopping_order)

    @cached_property
    def trials(self) -> LRUCache[bytes, Trial]:
        """Validation on a search's own folds asks again for subsets that the search has fitted there."""
        return LRUCache(_KEPT_TRIALS)

    def within_input(self, features: Ints) -> Ints:
        """Where these features are in what the estimator gets of them."""
        return self.layout.within_input(self.data.places[features])

    def nanoseconds_to_fit(self, features: Ints) -> float:
        """By the clock, for one fold."""
        rows = np.arange(len(self.data.y))
        is_tested = rows % _TIMED_FOLDS == 0
        start = time.perf_counter_ns()
        self.fitter(features).scores([(rows[~is_tested], rows[is_tested])])
        return time.perf_counter_ns() - start

    def _uninformed(self) -> Any:
        if isinstance(self.data.table.info.target_kind, Survival):
            return _EqualRisks()
        return DummyClassifier() if is_classifier(self.estimator) else DummyRegressor()

    @cached_property
    def _stopping_order(self) -> Floats | None:
        """A booster stops on rows like those that it is tested on: the latest, whole groups, or some of each class."""
        if not stops_early(final_step(self.estimator)):
            return None
        table = self.data.table
        if table.order is not None:
            return table.order.argsort(kind="stable").argsort().astype(float)
        random = np.random.default_rng(0)
        if table.groups is not None:
            return random.random(int(table.groups.max()) + 1)[table.groups]
        strata = Samples.of(table).strata
        order = np.empty(len(strata))
        for stratum, count in enumerate(np.bincount(strata)):
            order[strata == stratum] = random.permutation(count) / max(count, 1)
        return order
