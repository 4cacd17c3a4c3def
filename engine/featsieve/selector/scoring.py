"""A caller's `scoring`, for an estimator of theirs or for the answers of a compiled model."""

import difflib
import re
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer_names

from featsieve.criteria.cross_validated.measures import CustomScore
from featsieve.criteria.cross_validated.scorings import OF_ONE_CLASS, Scoring
from featsieve.errors import SpecError
from featsieve.selector.caller_data import CallerData, as_structured
from featsieve.selector.estimators.fitting import own_score
from featsieve.targets import Classes, Labels, Survival
from featsieve.types import Floats, Json

_FOR_NUMBERS = re.compile("r2|explained_variance|d2_absolute|neg_(mean|median|root|max)_")
_OF_CONFIDENCE = re.compile("roc_auc|average_precision|log_loss|brier|top_k")


def is_for_classes(scoring: Any) -> bool:
    """Whether it is the name of one of scikit-learn's scorers of classes."""
    return isinstance(scoring, str) and scoring in get_scorer_names() and not _FOR_NUMBERS.match(scoring)


def takes_predictions(scoring: Any) -> bool:
    """Whether it is the name of one of scikit-learn's scorers that ask a model only to predict."""
    return isinstance(scoring, str) and not _OF_CONFIDENCE.search(scoring)


def compiled_scoring(scoring: Any, data: CallerData) -> Json | None:
    """As a criterion's settings, where scikit-learn's scorer of this name would work on these labels and equal ours."""
    name = "roc_auc" if scoring == "roc_auc_ovr" else scoring
    if name not in get_args(Scoring):
        return None
    labels = data.table.info.target_kind.classes
    if name in OF_ONE_CLASS and len(labels) == 2:
        # scikit-learn takes the class 1, and fails where there is none. The second class is then the natural choice.
        return {"scoring": name, "positive_class": "1" if "1" in labels else labels[1]}
    return {"scoring": name}


def scorer_of(scoring: Any) -> Any:
    """A function of a fitted model, X and y."""
    # scikit-learn has no scorer for concordance, which is the own score of scikit-survival's estimators.
    if scoring in (None, Survival.default_scoring):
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
    """Makes a caller's scorer score the answers of a compiled model, for any classes of the table."""

    scorer: Any
    data: CallerData
    margins: bool

    def __call__(self, classes: list[str]) -> CustomScore:
        table = self.data.table
        model: Any = _Numbers()
        order = np.zeros(1, int)
        if isinstance(table.info.target_kind, Classes):
            values = self.data.class_values(classes)
            order = values.argsort()
            model = _Margins() if self.margins else _Probabilities()
            model.classes_ = values[order]

        def as_y(truth: Labels) -> np.ndarray:
            match table.info.target_kind:
                case Classes():
                    return np.asarray(values[truth])
                case Survival():
                    return as_structured(truth)
            return truth

        def score(answers: Floats, truth: Labels, weights: Floats) -> float:
            weighted = {} if table.weights is None else {"sample_weight": weights}
            try:
                return float(self.scorer(model, answers[order].T, as_y(truth), **weighted))
            except AttributeError as error:
                needs = "probabilities, which this criterion lacks" if "predict_proba" in str(error) else "a real model"
                raise SpecError("scoring", f"it needs {needs}; give an estimator as the criterion") from error
            except ValueError as error:
                raise SpecError("scoring", f"it cannot score this target ({str(error).rstrip('.')})") from error

        return score
