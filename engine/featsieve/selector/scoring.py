"""A caller's `scoring`, for an estimator of theirs or for the answers of a compiled model."""

import difflib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer_names

from featsieve.criteria.cross_validated.measures import CustomScore
from featsieve.errors import SpecError
from featsieve.selector.caller_data import CallerData
from featsieve.selector.fitting import own_score
from featsieve.types import Floats


def scorer_of(scoring: Any) -> Any:
    if scoring is None:
        return own_score
    if callable(scoring) or (isinstance(scoring, str) and scoring in get_scorer_names()):
        try:
            return check_scoring(scoring=scoring)
        except ValueError:
            example = f"make_scorer({getattr(scoring, '__name__', 'f1_score')})"
            raise SpecError("scoring", f"give a scorer and not a metric, as in {example}") from None
    example = next(iter(difflib.get_close_matches(str(scoring), get_scorer_names(), n=1)), "roc_auc")
    raise SpecError("scoring", f"give one of scikit-learn's names, such as {example!r}, or a scorer from make_scorer")


class _Numbers(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """These stand in for a fitted model before a scorer. X is the compiled model's answers, as rows x classes."""

    def predict(self, X: Floats) -> Floats:
        return X[:, 0]


class _Classes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    classes_: np.ndarray

    def predict(self, X: Floats) -> Any:
        return self.classes_[X.argmax(axis=1)]


class _Probabilities(_Classes):
    def predict_proba(self, X: Floats) -> Floats:
        return X


class _Margins(_Classes):
    def decision_function(self, X: Floats) -> Floats:
        return X[:, 1] - X[:, 0] if X.shape[1] == 2 else X


@dataclass(frozen=True)
class ScorerOnAnswers:
    scorer: Any
    data: CallerData
    margins: bool

    def __call__(self, classes: list[str]) -> CustomScore:
        model = (_Margins if self.margins else _Probabilities)() if classes else _Numbers()
        values, order = self.data.class_values(classes) if classes else np.empty(0), np.zeros(1, int)
        if classes:
            order = values.argsort()
            model.classes_ = values[order]

        def score(answers: Floats, truth: np.ndarray, weights: Floats) -> float:
            weighted = {} if self.data.table.weights is None else {"sample_weight": weights}
            try:
                return float(self.scorer(model, answers[order].T, values[truth] if classes else truth, **weighted))
            except AttributeError as error:
                needs = "probabilities, which this criterion lacks" if "predict_proba" in str(error) else "a real model"
                raise SpecError("scoring", f"it needs {needs}; give an estimator as the criterion") from error
            except ValueError as error:
                raise SpecError("scoring", f"it cannot score this target ({str(error).rstrip('.')})") from error

        return score
