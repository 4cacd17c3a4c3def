"""The estimator that each criterion equals: the one map, for the selector's recognition and the reports' code.

It holds only names, so that reading it loads none of those libraries.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from featsieve.targets import Task
from featsieve.types import Json


@dataclass(frozen=True)
class Counterpart:
    """One estimator. A setting of the criterion is the parameter of the same name, unless it is `renamed`."""

    criterion: str
    task: Task
    module: str
    name: str
    renamed: Mapping[str, str] = field(default_factory=dict)
    """From the criterion's setting to the estimator's parameter."""
    implied: Json = field(default_factory=dict)
    """The parameters that make it fit as the criterion always does."""
    only_alike: bool = False
    """Whether its trees differ from the criterion's, by their random draws or their bins."""

    def parameter(self, setting: str) -> str:
        return self.renamed.get(setting, setting)


def _pair(criterion: str, module: str, stem: str, **fields: Any) -> list[Counterpart]:
    """A classifier and a regressor that differ only in how their names end."""
    tasks: dict[Task, str] = {"classification": "Classifier", "regression": "Regressor"}
    return [Counterpart(criterion, task, module, stem + end, **fields) for task, end in tasks.items()]


_SEEDED = {"seed": "random_state"}
_DISCRIMINANTS = "sklearn.discriminant_analysis"
_LINEAR = "sklearn.linear_model"

LEAST_SQUARES = Counterpart("linear", "regression", _LINEAR, "LinearRegression")
"""For `linear` with no penalty, which `Ridge` fits poorly."""

COUNTERPARTS = (
    *_pair("knn", "sklearn.neighbors", "KNeighbors", renamed={"neighbors": "n_neighbors"}),
    Counterpart("lda", "classification", _DISCRIMINANTS, "LinearDiscriminantAnalysis"),
    Counterpart("qda", "classification", _DISCRIMINANTS, "QuadraticDiscriminantAnalysis", implied={"solver": "eigen"}),
    Counterpart("naive_bayes", "classification", "sklearn.naive_bayes", "GaussianNB"),
    Counterpart("logistic", "classification", _LINEAR, "LogisticRegression", implied={"tol": 1e-8, "max_iter": 10_000}),
    Counterpart("svm", "classification", "sklearn.svm", "SVC"),
    Counterpart("linear", "regression", _LINEAR, "Ridge"),
    LEAST_SQUARES,
    Counterpart("cox", "survival", "sksurv.linear_model", "CoxPHSurvivalAnalysis", implied={"ties": "efron"}),
    *_pair("tree", "sklearn.tree", "DecisionTree", renamed=_SEEDED, only_alike=True),
    *_pair("random_forest", "sklearn.ensemble", "RandomForest", renamed=_SEEDED, only_alike=True),
    *_pair("gradient_boosting", "sklearn.ensemble", "GradientBoosting", renamed=_SEEDED, only_alike=True),
    *_pair(
        "histogram_boosting",
        "sklearn.ensemble",
        "HistGradientBoosting",
        renamed={"n_estimators": "max_iter", "num_leaves": "max_leaf_nodes", **_SEEDED},
        implied={"early_stopping": False},
        only_alike=True,
    ),
    *_pair("lightgbm", "lightgbm", "LGBM", renamed=_SEEDED, implied={"subsample_freq": 1, "verbose": -1}),
)

SHARED_SETTINGS = {"name", "scale", "scoring", "cv", "positive_class", "cost_matrix"}
"""The settings of a criterion that are no parameters of its estimator."""


def counterpart_of(criterion: str, task: Task) -> Counterpart | None:
    return next((each for each in COUNTERPARTS if (each.criterion, each.task) == (criterion, task)), None)
