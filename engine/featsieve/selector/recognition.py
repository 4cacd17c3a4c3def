"""Finds the compiled criterion that equals a caller's estimator and scoring, where there is one."""

from typing import Any, get_args

import numpy as np
from sklearn import get_config
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from featsieve.criteria.cross_validated.scorings import OF_ONE_CLASS, Scoring
from featsieve.selector.caller_data import CallerData
from featsieve.types import Json

_WITHOUT_EFFECT = {"n_jobs", "random_state", "verbose", "copy", "copy_X", "cache_size", "algorithm", "leaf_size"}
_FEW_VALUES = 32
_NEIGHBOURS = "knn", {"n_neighbors": "neighbors"}, {"metric", "p"}
# By exact type: the criterion, the parameters that become its settings, and those that are looked at one by one.
_COMPILED: dict[type, tuple[str, dict[str, str], set[str]]] = {
    KNeighborsClassifier: _NEIGHBOURS,
    KNeighborsRegressor: _NEIGHBOURS,
    LinearDiscriminantAnalysis: ("lda", {}, {"store_covariance"}),
    QuadraticDiscriminantAnalysis: ("qda", {"shrinkage": "shrinkage"}, {"solver", "store_covariance"}),
    GaussianNB: ("naive_bayes", {}, set()),
    LogisticRegression: ("logistic", {"C": "C", "class_weight": "class_weight"}, {"solver", "max_iter", "tol"}),
    SVC: ("svm", {name: name for name in ("kernel", "C", "gamma", "class_weight")}, {"shrinking"}),
    LinearRegression: ("linear", {}, set()),
    Ridge: ("linear", {"alpha": "alpha"}, set()),
}


def compiled_settings(estimator: Any, data: CallerData) -> Json | None:
    """The settings may still be out of the criterion's range."""
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    *before, model = steps
    scaled = len(before) == 1 and type(before[0]) is StandardScaler and not _changed(before[0])
    plain = all(each.kind == "numeric" and not each.missing for each in data.table.info.features)
    if type(model) not in _COMPILED or (before and not scaled) or not plain or hasattr(data.X, "tocsr"):
        return None
    name, renamed, special = _COMPILED[type(model)]
    own = model.get_params()
    if _changed(model) - renamed.keys() - special:
        return None
    settings = {
        "name": name,
        "scale": "standard" if scaled else "none",
        **{new: own[old] for old, new in renamed.items()},
    }
    if name == "knn":
        minkowski = {1: "manhattan", 2: "euclidean"}.get(own["p"])
        settings["metric"] = minkowski if own["metric"] == "minkowski" else own["metric"]
    unmatched = (
        (name == "qda" and own["solver"] != "eigen")
        or (name == "logistic" and not _converges(own, scaled, data))
        or (name == "knn" and _is_coarse(data))
        or (scaled and data.table.weights is not None and get_config()["enable_metadata_routing"])
    )
    return None if unmatched else settings


def _changed(estimator: Any) -> set[str]:
    own, usual = estimator.get_params(), type(estimator)().get_params()
    return {name for name in own if name not in _WITHOUT_EFFECT and repr(own[name]) != repr(usual[name])}


def _is_coarse(data: CallerData) -> bool:
    """Where most columns have few values, many rows are equally near, and scikit-learn has its own way with ties."""
    sample = np.sort(np.asarray(data.table.values)[:, :: len(data.y) // 1000 + 1])
    distinct = 1 + np.count_nonzero(np.diff(sample), axis=1)
    return bool(np.median(distinct) <= min(_FEW_VALUES, len(data.y) / 2))


def _converges(own: Json, scaled: bool, data: CallerData) -> bool:
    """Ours is the converged fit. L-BFGS stops far short of that on columns of unlike scale."""
    if own["tol"] > 1e-4 or own["max_iter"] < 100 or own["solver"] not in ("lbfgs", "newton-cg", "newton-cholesky"):
        return False
    values = np.asarray(data.table.values)
    spreads = values.std(axis=1)
    standard = (spreads > 0.1) & (spreads < 10) & (np.abs(values.mean(axis=1)) < 3 * spreads)
    return scaled or own["solver"] != "lbfgs" or bool(standard.all())


def compiled_scoring(scoring: Any, data: CallerData) -> Json | None:
    """As a criterion's settings, where scikit-learn's scorer of this name would work on these labels and equal ours."""
    labels = [each.label for each in data.table.info.classes]
    name = {"roc_auc_ovr": "roc_auc"}.get(scoring, scoring) if isinstance(scoring, str) else None
    if name not in get_args(Scoring):
        return None
    if name in OF_ONE_CLASS and len(labels) == 2:
        # scikit-learn takes the class 1, and fails where there is none. The second class is then the natural choice.
        return {"scoring": name, "positive_class": "1" if "1" in labels else labels[1]}
    return {"scoring": name}
