"""A caller's estimator on one split of the rows."""

import pickle
from hashlib import sha256
from typing import Any

import numpy as np

from featsieve.criteria.cross_validated.fold import SplitModel, Trial
from featsieve.criteria.cross_validated.measures import Measure
from featsieve.criteria.cross_validated.scorings import OF_CONFIDENCE, RANKING
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.selector.estimators.boosters import is_booster
from featsieve.selector.estimators.fitting import Fitter
from featsieve.selector.estimators.importances import PERMUTED_ROWS, own_importances, permutation_importances
from featsieve.selector.estimators.parts import final_step
from featsieve.selector.estimators.setup import Setup
from featsieve.steps import Steps, at_once
from featsieve.targets import Classes, Labels
from featsieve.types import Floats, Ints


class EstimatorOnSplit(SplitModel):
    """It keeps its last fit, which serves both the trial and the importances.

    Where a `measure` of ours equals the caller's scorer, the model answers once, however often its rows are scored.
    """

    def __init__(self, setup: Setup, measure: Measure | None, design: Design, split: Split) -> None:
        self._setup = setup
        self._measure = measure
        self._design = design
        self._split = split
        self._train = design.samples.rows[split[0]]
        self._test = design.samples.rows[split[1]]
        self._last: tuple[bytes, Fitter, Any] | None = None

    def _fitted(self, features: Ints) -> tuple[Fitter, Any]:
        if self._last is None or self._last[0] != features.tobytes():
            fitter = self._setup.fitter(features)
            self._last = features.tobytes(), fitter, fitter.fit(self._train)
        return self._last[1:]

    def trial(self, columns: Ints) -> Steps[Trial]:
        features = np.unique(self._design.features[columns])
        key = sha256(pickle.dumps((features, self._train, self._test, self._design.classes))).digest()
        trials = self._setup.trials
        try:
            if self._measure is None:
                return at_once(self._by_scorer(*self._fitted(features)))
            if key not in trials:
                fitter, model = self._fitted(features)
                trials[key] = self._by_measure(self._measure, model, fitter.rows(self._test))
            return at_once(trials[key])
        except Exception:
            return at_once(Trial(np.zeros(len(self._test), int), lambda _: np.nan))

    def _by_scorer(self, fitter: Fitter, model: Any) -> Trial:
        def score(factors: Floats | None) -> float:
            try:
                return fitter.score(model, self._test if factors is None else self._test[factors > 0])
            except Exception:
                return np.nan

        return Trial(self._predicted(model, fitter.rows(self._test)), score)

    def _by_measure(self, measure: Measure, model: Any, cells: Any) -> Trial:
        target = self._design.target
        if measure.scoring in OF_CONFIDENCE:
            decisions = self._confidence(model, cells, measure.scoring in RANKING)
            # Another model may have a threshold of its own.
            predicted = target.predicted(decisions) if is_booster(final_step(model)) else self._predicted(model, cells)
        else:
            predicted = self._predicted(model, cells)
            decisions = np.eye(target.decision_count)[:, predicted] if isinstance(target, Classes) else predicted[None]
        decisions = np.ascontiguousarray(decisions, float)
        truth = self._design.labels[self._split[1]]
        weights = self._design.samples.row_weights[self._split[1]]

        def score(factors: Floats | None) -> float:
            return measure.score(decisions, truth, weights if factors is None else weights * factors)

        return Trial(predicted, score, decisions)

    def _predicted(self, model: Any, cells: Any) -> Labels:
        predicted = np.ravel(model.predict(cells))
        if not isinstance(self._design.target, Classes):
            return predicted
        return np.asarray((predicted[:, None] == self._class_values).argmax(axis=1))

    def _confidence(self, model: Any, cells: Any, only_ranks: bool) -> Floats:
        """The design's classes x rows. As scikit-learn's scorers do, a ranking of two classes prefers margins."""
        if only_ranks and len(model.classes_) == 2 and hasattr(model, "decision_function"):
            margins = np.ravel(model.decision_function(cells))
            own = np.array([-margins, margins])
        else:
            own = model.predict_proba(cells).T
        return np.asarray((self._class_values[:, None] == np.asarray(model.classes_)) @ own)

    @property
    def _class_values(self) -> np.ndarray:
        return self._setup.data.class_values(self._design.classes)

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        features, places, widths = np.unique(self._design.features[columns], return_inverse=True, return_counts=True)
        try:
            importances = self._importances(features)
        except Exception:
            # Such a subset is counted as failed where it is scored.
            return at_once(None)
        return at_once(None if importances is None else (importances / widths)[places])

    def _importances(self, features: Ints) -> Floats | None:
        fitter, model = self._fitted(features)
        places = self._setup.within_input(features)
        own = own_importances(model, fitter.X)
        if own is not None:
            return own[places]
        samples = self._design.samples
        rows = samples.rows[samples.drawn(self._split[0], PERMUTED_ROWS)]
        return permutation_importances(fitter, model, rows, places)
