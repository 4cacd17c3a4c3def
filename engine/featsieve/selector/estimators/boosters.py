"""What LightGBM, XGBoost and CatBoost need beyond scikit-learn's conventions. None of them is imported for that."""

from inspect import signature
from typing import Any

import numpy as np

from featsieve.selector.estimators.parts import parts_of, unfitted
from featsieve.types import Floats, Json

_STOPPING_PARAMETERS = (
    *("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"),
    *("od_type", "od_wait", "od_pval", "use_best_model"),
)
_CATBOOST_LOGGING = {"verbose", "silent", "logging_level", "verbose_eval"}
# The defaults that their parameters leave unsaid.
_CATBOOST_TREES = 1000
_XGBOOST_TREES = 100


def _is_from(library: str, model: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(model).__mro__)


def is_booster(model: Any) -> bool:
    return any(_is_from(library, model) for library in ("lightgbm", "xgboost", "catboost"))


def stops_early(model: Any) -> bool:
    """Whether it is set to stop early, on rows that its `fit` must be given."""
    if not hasattr(model, "get_params") or not hasattr(model, "fit"):
        return False
    parameters = model.get_params(deep=False)
    callbacks = [type(each).__name__ for each in parameters.get("callbacks") or ()]
    is_set = "EarlyStopping" in callbacks or any(parameters.get(name) for name in _STOPPING_PARAMETERS)
    return is_set and "eval_set" in signature(model.fit).parameters


def stopping_arguments(model: Any, X: Any, y: np.ndarray, weights: Floats | None) -> Json:
    """For the model's `fit`: the rows to stop on."""
    accepted = signature(model.fit).parameters
    arguments: Json = {"eval_X": X, "eval_y": y} if "eval_X" in accepted else {"eval_set": [(X, y)]}
    for name in ("eval_sample_weight", "sample_weight_eval_set"):
        if name in accepted and weights is not None:
            arguments[name] = [weights]
    if _is_from("xgboost", model):
        arguments["verbose"] = False
    return arguments


def must_be_told_of_text(model: Any) -> bool:
    return _is_from("catboost", model)


def told_of_text(model: Any, places: list[int], in_frame: bool) -> Any:
    """A CatBoost that takes the columns at these places as categories, unless it has its own list."""
    parameters = model.get_params()
    if not places or parameters.keys() & {"cat_features", "text_features"}:
        return model
    # A tuple is not copied, so `clone` takes the result. But with an array, CatBoost insists on a list.
    return unfitted(model).set_params(cat_features=tuple(places) if in_frame else places)


def quieten(model: Any) -> None:
    """Unless told otherwise, CatBoost prints a line for each tree, and writes logs into the working folder."""
    if not _is_from("catboost", model):
        return
    parameters = model.get_params()
    if not parameters.keys() & _CATBOOST_LOGGING:
        model.set_params(logging_level="Silent")
    if not parameters.keys() & {"allow_writing_files", "train_dir"}:
        model.set_params(allow_writing_files=False)


def gains_of(model: Any) -> Floats | None:
    """How far each column's splits lowered a fitted booster's loss in all.

    Their `feature_importances_` count the splits, or average over them, which favours noise or rarely used columns.
    """
    if _is_from("lightgbm", model):
        return np.asarray(model.booster_.feature_importance("gain"))
    if _is_from("xgboost", model) and model.booster != "gblinear":
        booster = model.get_booster()
        gains = booster.get_score(importance_type="total_gain")
        names = booster.feature_names or [f"f{place}" for place in range(booster.num_features())]
        return np.array([gains.get(name, 0.0) for name in names])
    return None


def tree_count(estimator: Any) -> int:
    """How many trees one fit grows, at most. It is 0 for what is no ensemble."""
    return sum(map(_own_tree_count, parts_of(estimator)))


def _own_tree_count(model: Any) -> int:
    parameters = model.get_params(deep=False)
    if _is_from("catboost", model):
        counts = (parameters.get(name) for name in ("iterations", "n_estimators", "num_boost_round", "num_trees"))
        return int(next(filter(None, counts), _CATBOOST_TREES))
    if "n_estimators" in parameters:
        return int(parameters["n_estimators"] or _XGBOOST_TREES)
    # scikit-learn's HistGradientBoosting.
    return int(parameters.get("max_iter", 0)) if "max_bins" in parameters else 0
