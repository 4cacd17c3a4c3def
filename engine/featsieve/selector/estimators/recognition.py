"""Finds the compiled criterion that equals a caller's estimator, and checks it against the estimator itself."""

import sys
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from featsieve.criteria import CRITERIA
from featsieve.criteria.counterparts import COUNTERPARTS, SHARED_SETTINGS, Counterpart
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.columns.design import Design
from featsieve.selector.caller_data import CallerData
from featsieve.selector.cells import is_sparse
from featsieve.selector.estimators.setup import Setup
from featsieve.steps import finish
from featsieve.types import Ints, Json

_WITHOUT_EFFECT = {
    *("n_jobs", "random_state", "verbose", "copy", "copy_X", "cache_size", "algorithm", "leaf_size"),
    *("store_covariance", "shrinking"),
}
# The criteria that can stand for an estimator, each with the parameters that `_fits_alike` judges.
_JUDGED = {
    "knn": {"p"},
    "lda": set(),
    "qda": {"solver"},
    "naive_bayes": set(),
    "logistic": {"solver", "max_iter", "tol"},
    "svm": set(),
    "linear": set(),
    "cox": {"ties", "n_iter", "tol"},
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean"}
_FEW_VALUES = 32
"""With no more values than this in a column, the rows of any usual table tie as neighbours."""
_SAMPLED_ROWS = 1000
"""Enough to judge a column's spread and its number of values."""
_RELEVANT_COLUMNS = 4
_MOST_CHECKED_FOLDS = 10
"""All of the usual numbers of folds, but not all of leave-one-out."""
_ROUNDING = 1e-6
"""How far two scores of one closed-form fit may differ, as a share of their size or of 1."""
_SOLVER_SLACK = 1e-3
"""The same where scikit-learn's solver stops at its `tol`, and ours converges."""


def compiled_settings(estimator: Any, data: CallerData) -> Json | None:
    """The settings may still be out of the criterion's range."""
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    *before, model = steps
    scaled = len(before) == 1 and type(before[0]) is StandardScaler and not _changed(before[0])
    plain = all(each.kind == "numeric" and not each.missing for each in data.table.info.features)
    counterpart = _counterpart_of(model)
    if counterpart is None or (before and not scaled) or not plain or is_sparse(data.X):
        return None
    if scaled and data.table.weights is not None and get_config()["enable_metadata_routing"]:
        # The Pipeline's own requests then decide which of its steps are weighed.
        return None
    name = counterpart.criterion
    parameters = model.get_params()
    own = CRITERIA[name].model_fields.keys() - SHARED_SETTINGS
    parameter_of = {each: counterpart.parameter(each) for each in own if counterpart.parameter(each) in parameters}
    if _changed(model) - set(parameter_of.values()) - _JUDGED[name] or not _fits_alike(name, parameters, scaled, data):
        return None
    settings = {setting: parameters[parameter] for setting, parameter in parameter_of.items()}
    if settings.get("metric") == "minkowski":
        settings["metric"] = _MINKOWSKI.get(parameters["p"])
    return {"name": name, "scale": "standard" if scaled else "none", **settings}


def _counterpart_of(model: Any) -> Counterpart | None:
    """By exact type, since a subclass may do anything."""
    for each in COUNTERPARTS:
        if each.criterion in _JUDGED and type(model) is getattr(sys.modules.get(each.module), each.name, None):
            return each
    return None


def _changed(estimator: Any) -> set[str]:
    own = estimator.get_params()
    usual = type(estimator)().get_params()
    return {name for name in own if name not in _WITHOUT_EFFECT and repr(own[name]) != repr(usual[name])}


def _fits_alike(name: str, parameters: Json, scaled: bool, data: CallerData) -> bool:
    """Rules out what would differ on only some subsets, which one fit could miss."""
    match name:
        case "knn":
            return _sorts_classes_alike(data) and not _is_coarse(data)
        case "svm":
            return _sorts_classes_alike(data)
        case "qda":
            return bool(parameters["solver"] == "eigen")
        case "logistic":
            return _converges(parameters, scaled, data)
        case "cox":
            # Breslow's method is Efron's where no two events are at one time.
            times = data.table.labels[data.table.labels > 0]
            return parameters["ties"] == "efron" or len(np.unique(times)) == len(times)
    return True


def _sorts_classes_alike(data: CallerData) -> bool:
    """A tied vote goes to the first class. We sort the labels "9" and "10" as numbers, and scikit-learn as text."""
    values = data.class_values(list(data.table.info.target_kind.classes))
    return bool((values.argsort() == np.arange(len(values))).all())


def _is_coarse(data: CallerData) -> bool:
    """Where most columns have few values, many rows are equally near, and scikit-learn has its own way with ties."""
    sample = np.sort(np.asarray(data.table.values)[:, :: len(data.y) // _SAMPLED_ROWS + 1])
    distinct = 1 + np.count_nonzero(np.diff(sample), axis=1)
    return bool(np.median(distinct) <= min(_FEW_VALUES, len(data.y) / 2))


def _converges(parameters: Json, scaled: bool, data: CallerData) -> bool:
    """Ours is the converged fit. L-BFGS stops far short of that on columns of unlike scale."""
    if parameters["tol"] > 1e-4 or parameters["max_iter"] < 100:
        return False
    if parameters["solver"] != "lbfgs":
        return parameters["solver"] in ("newton-cg", "newton-cholesky")
    values = np.asarray(data.table.values)
    spreads = values.std(axis=1)
    about_standard = (spreads > 0.1) & (spreads < 10) & (np.abs(values.mean(axis=1)) < 3 * spreads)
    return scaled or bool(about_standard.all())


def agrees_on_hard_columns(criterion: CrossValidated, setup: Setup, features: Ints) -> bool:
    """Whether one real fit scores as the criterion does, on the features where rounding is likeliest to part them:
    the widest, the narrowest and the farthest from 0, beside the most relevant, so that the score has far to fall."""
    design = Design.of(setup.data.table)
    rows = design.samples.drawn(np.arange(len(design.samples)), _SAMPLED_ROWS)
    values = design.table.take(features, rows)
    spreads = np.maximum(values.std(axis=1), np.finfo(float).tiny ** 0.5)
    extremes = [spreads.argmax(), spreads.argmin(), (np.abs(values.mean(axis=1)) / spreads).argmax()]
    relevant = np.argsort(-design.relevance[features], kind="stable")[:_RELEVANT_COLUMNS]
    return _agrees(criterion, setup, design, features[np.union1d(extremes, relevant)], folds=1)


def agrees_on_answer(criterion: CrossValidated, setup: Setup, chosen: Ints) -> bool:
    """Whether the estimator itself gives the chosen features the J that the criterion gave them."""
    # The first fit checked its parameters, and reading checked the cells.
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return _agrees(criterion, setup, Design.of(setup.data.table), chosen, _MOST_CHECKED_FOLDS)


def _agrees(criterion: CrossValidated, setup: Setup, design: Design, features: Ints, folds: int) -> bool:
    splits = criterion.cv.splits(design.samples)[-folds:]
    theirs = setup.fitter(features).scores(splits)
    if isinstance(theirs, str):
        return False
    columns = design.columns_of(features)
    ours = [finish(criterion.trial(design, split, columns)).score(None) for split in splits]
    slack = _SOLVER_SLACK if criterion.name in ("logistic", "svm") else _ROUNDING
    # An error has the target's units, so only a share of it means anything.
    least_size = 0.0 if criterion.ceiling == 0 else 1.0
    return bool(np.isclose(np.mean(ours), np.mean(theirs), slack, slack * least_size, equal_nan=True))
