"""Fitting and scoring a caller's estimator. The processes that share that work import only this."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing


def final_step(estimator: Any) -> tuple[str, Any]:
    """The prefix that its parameters have, and the model at the end of any pipelines."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    prefix, model = final_step(estimator.steps[-1][1])
    return f"{estimator.steps[-1][0]}__{prefix}", model


def _first_step(estimator: Any) -> Any:
    return _first_step(estimator.steps[0][1]) if isinstance(estimator, Pipeline) else estimator


def narrowed(estimator: Any, places: np.ndarray, names: list[Any]) -> Any:
    """For the columns at `places` among `names`: a ColumnTransformer at its head forgets the others that it lists."""
    if not isinstance(_first_step(estimator), ColumnTransformer):
        return estimator
    estimator, now = clone(estimator), {place: at for at, place in enumerate(places.tolist())}
    head, place_of = _first_step(estimator), {name: place for place, name in enumerate(names)}

    def present(listed: Any) -> Any:
        if callable(listed):
            return listed
        if isinstance(listed, slice):
            first, last = (place_of[end] if isinstance(end, str) else end for end in (listed.start, listed.stop))
            listed = range(len(names))[first : last + 1 if isinstance(listed.stop, str) else last : listed.step]
        wanted = np.atleast_1d(listed)
        if wanted.dtype.kind in "biu":
            wanted = np.arange(len(names))[wanted]
        else:
            wanted = np.array([place_of[name] for name in wanted])
        kept = [now[place] for place in wanted.tolist() if place in now]
        # A transformer that is given one column and not a list, such as a vectorizer, gets a vector.
        return kept[0] if kept and np.isscalar(listed) else kept

    head.transformers = [(name, step, present(listed)) for name, step, listed in head.transformers]
    return estimator


def ignores_column_names(estimator: Any, scorer: Any) -> bool:
    """Whether both are made only of library code that turns a frame of numbers into an array anyway."""
    parts = [estimator, *estimator.get_params().values()] if hasattr(estimator, "get_params") else [estimator]
    methods = [getattr(type(part), name, None) for part in parts for name in ("fit", "predict", "transform", "score")]
    code = [*filter(None, methods), *([] if scorer is own_score else [scorer])]
    libraries = {str(getattr(each, "__module__", "")).partition(".")[0] for each in code}
    by_name = any(isinstance(part, ColumnTransformer | FunctionTransformer) for part in parts)
    return not by_name and libraries <= {"sklearn", "lightgbm", "xgboost"}


def own_score(model: Any, X: Any, y: Any, **weights: Any) -> Any:
    return model.score(X, y, **weights)


@dataclass(frozen=True)
class Fitter:
    """An estimator with the columns of one subset."""

    estimator: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    scorer: Any

    def uninformed(self) -> "Fitter":
        dummy = DummyClassifier() if is_classifier(self.estimator) else DummyRegressor()
        return replace(self, estimator=dummy, X=np.zeros((len(self.y), 1)))

    def rows(self, rows: np.ndarray) -> Any:
        return self.X[rows] if isinstance(self.X, np.ndarray) else _safe_indexing(self.X, rows)

    def fit(self, rows: np.ndarray) -> Any:
        routed = sklearn.get_config()["enable_metadata_routing"]
        name = ("" if routed else final_step(self.estimator)[0]) + "sample_weight"
        weights = {} if self.weights is None else {name: self.weights[rows]}
        return clone(self.estimator).fit(self.rows(rows), self.y[rows], **weights)

    def score(self, model: Any, rows: np.ndarray) -> float:
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return float(self.scorer(model, self.rows(rows), self.y[rows], **weights))

    def scores(self, splits: list[tuple[np.ndarray, np.ndarray]]) -> list[float] | str:
        """Each fold's, or what went wrong."""
        try:
            return [self.score(self.fit(train), test) for train, test in splits]
        except Exception as error:
            return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip('.')}"
