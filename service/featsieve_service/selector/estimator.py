"""A caller's own estimator as a criterion. It is fitted as it is, to the chosen columns as they came."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import sklearn
from pydantic import PrivateAttr
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from featsieve.criteria.base import Cost, Scorer, Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import Trial
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints
from featsieve_service.selector.caller_data import CallerData

_NOMINAL_FIT_SECONDS = 0.004


def final_step(estimator: Any) -> tuple[str, Any]:
    """The prefix that its parameters have, and the model at the end of any pipelines."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    prefix, model = final_step(estimator.steps[-1][1])
    return f"{estimator.steps[-1][0]}__{prefix}", model


@dataclass(frozen=True)
class Fitter:
    """All that another process needs to fit and score, but the columns."""

    estimator: Any
    scorer: Any
    y: np.ndarray
    weights: Floats | None

    def fit(self, X: Any, rows: Ints) -> Any:
        routed = sklearn.get_config()["enable_metadata_routing"]
        name = ("" if routed else final_step(self.estimator)[0]) + "sample_weight"
        weights = {} if self.weights is None else {name: self.weights[rows]}
        return clone(self.estimator).fit(_safe_indexing(X, rows), self.y[rows], **weights)

    def score(self, model: Any, X: Any, rows: Ints, factors: Floats | None = None) -> float:
        """A row whose factor is 0 is left out."""
        rows = rows if factors is None else rows[factors > 0]
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return float(self.scorer(model, _safe_indexing(X, rows), self.y[rows], **weights))

    def scores(self, X: Any, splits: list[Split]) -> list[float] | str:
        """Each fold's, or what went wrong."""
        try:
            return [self.score(self.fit(X, train), X, test) for train, test in splits]
        except Exception as error:
            return f"{type(error).__name__}: {error}"


class CallerEstimator(CrossValidated):
    name: Literal["estimator"] = "estimator"
    estimator: str
    """What the caller gave, in words."""
    scorer: str
    fit_seconds: float = _NOMINAL_FIT_SECONDS
    """What effort is planned by. It is measured only where the answer may depend on the clock anyway."""

    tasks = ("classification", "regression")
    weighs_rows, compiled = True, False

    _fitter: Fitter = PrivateAttr()
    _data: CallerData = PrivateAttr()
    _processes: int = PrivateAttr()

    @staticmethod
    def of(estimator: Any, scorer: Any, scoring: str, data: CallerData, processes: int) -> "CallerEstimator":
        criterion = CallerEstimator(estimator=repr(estimator), scorer=scoring)
        criterion._fitter = Fitter(estimator, scorer, data.y, data.table.weights)
        criterion._data, criterion._processes = data, processes
        return criterion

    def measured(self, size: int) -> Self:
        """A copy that knows how long a fit to so many features takes."""
        data, rows, start = self._data, np.arange(len(self._data.y)), time.perf_counter()
        self._fitter.scores(data.columns(np.arange(size)), [(rows[rows % 5 > 0], rows[::5])])
        return self.model_copy(update={"fit_seconds": (time.perf_counter() - start) / self._processes})

    @property
    def scoring_name(self) -> str:
        return self.scorer

    @property
    def has_importances(self) -> bool:
        return True

    def fill_in(self, info: TableInfo, field: str) -> None:
        pass

    def column_bytes(self, shape: Shape) -> float:
        return 0

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return Cost(self.fit_seconds * 1e9, self.fit_seconds * 1e9, 0, 0)

    def prepare(self, design: Design) -> Scorer:
        return EstimatorScorer(self._fitter, self._data, design, self.cv.splits(design.samples), self._processes)

    def trial(self, design: Design, split: Split, columns: Ints) -> Steps[Trial]:
        fitter, (train, test) = self._fitter, (design.samples.rows[places] for places in split)
        X = self._data.columns(np.unique(design.features[columns])) if len(columns) else np.zeros((len(fitter.y), 1))
        try:
            model = (fitter if len(columns) else _uninformed(fitter)).fit(X, train)
            predicted = model.predict(_safe_indexing(X, test))
        except Exception:
            return at_once(Trial(np.zeros(len(test), int), lambda _: np.nan))
        if design.classes:
            predicted = (np.ravel(predicted)[:, None] == self._data.class_values(design.classes)).argmax(axis=1)

        def score(factors: Floats | None) -> float:
            try:
                return fitter.score(model, X, test, factors)
            except Exception:
                return np.nan

        return at_once(Trial(np.ravel(predicted), score))


def _uninformed(fitter: Fitter) -> Fitter:
    dummy = DummyClassifier() if is_classifier(fitter.estimator) else DummyRegressor()
    return Fitter(dummy, fitter.scorer, fitter.y, fitter.weights)


class EstimatorScorer(Scorer):
    def __init__(self, fitter: Fitter, data: CallerData, design: Design, splits: list[Split], processes: int) -> None:
        self._fitter, self._data, self._design, self._processes = fitter, data, design, processes
        self._splits = [(design.samples.rows[train], design.samples.rows[test]) for train, test in splits]
        self._has_fitted = False

    @property
    def pieces_at_once(self) -> int:
        return 1 if self._processes == 1 else 16 * self._processes

    def _columns(self, columns: Ints) -> Any:
        return self._data.columns(np.unique(self._design.features[columns[columns >= 0]]))

    def _by_fold(self, subsets: Iterable[Ints], count: int) -> Floats:
        """Subsets x folds. The last few subsets go to the processes fold by fold, so that none is left waiting."""
        whole, folds = count - count % self._processes, len(self._splits)
        calls = (
            (X, splits)
            for place, X in enumerate(map(self._columns, subsets))
            for splits in ([self._splits] if place < whole else [[split] for split in self._splits])
        )
        scores = list[float]()
        # Its parameters were checked at the first fit.
        with sklearn.config_context(skip_parameter_validation=self._has_fitted):
            if self._processes == 1:
                outcomes = [self._fitter.scores(*call) for call in calls]
            else:
                outcomes = Parallel(self._processes)(delayed(self._fitter.scores)(*call) for call in calls)
        for place, outcome in enumerate(outcomes):
            if isinstance(outcome, str):
                self.failure, outcome = outcome.rstrip("."), [np.nan] * (folds if place < whole else 1)
            scores += outcome
        self._has_fitted |= bool(np.isfinite(scores).any())
        return np.reshape(scores, (count, folds))

    def score_moves(self, moves: Moves) -> Floats:
        scores: Floats = self._by_fold(moves.afresh().edits, moves.total).mean(axis=1)
        return scores

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        return at_once(self._by_fold([columns], 1)[0])

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        features, places, widths = np.unique(self._design.features[columns], return_inverse=True, return_counts=True)
        try:
            model = final_step(self._fitter.fit(self._data.columns(features), self._design.samples.rows))[1]
        except Exception as error:
            raise SearchError(f"The estimator could not be fitted: {error}") from error
        own = getattr(model, "feature_importances_", None)
        if own is None and hasattr(model, "coef_") and isinstance(model.coef_, np.ndarray):
            own = (np.atleast_2d(model.coef_) ** 2).sum(axis=0)
        # A pipeline may have made more columns, or fewer, and then they cannot be traced to features.
        return at_once(None if own is None or len(own) != len(features) else (own / widths)[places])

    def empty_score(self) -> float:
        scores = _uninformed(self._fitter).scores(np.zeros((len(self._fitter.y), 1)), self._splits)
        return 0.0 if isinstance(scores, str) else float(np.nan_to_num(np.mean(scores)))
