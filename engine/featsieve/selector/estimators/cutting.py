"""Cuts the lists of columns in a Pipeline down to a subset, for the two kinds of step that say how.

Blanks serve any estimator. But a ColumnTransformer is fitted much sooner to a few columns than to all, and several of
feature-engine's steps refuse a constant among their `variables`.
"""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from featsieve.selector.estimators.parts import first_step, unfitted
from featsieve.types import Ints


def cut_parameter(estimator: Any, part: Any) -> str | None:
    """The parameter of this part of an estimator that `cut_down` sees to, if any."""
    if part is first_step(estimator) and isinstance(part, ColumnTransformer):
        return "transformers"
    if any(part is step for _, step in _transforming_steps(estimator)) and _variables_of(part):
        return "variables"
    return None


def cut_down(estimator: Any, places: Ints, names: list[Any]) -> Any:
    """The estimator for the columns at `places` among `names`: a copy, where there is anything to cut."""
    parts = [first_step(estimator), *(step for _, step in _transforming_steps(estimator))]
    if not any(cut_parameter(estimator, part) for part in parts):
        return estimator
    estimator = unfitted(estimator)
    if isinstance(head := first_step(estimator), ColumnTransformer):
        head.transformers = [(name, step, _present(listed, places, names)) for name, step, listed in head.transformers]
    absent = set(names) - {names[place] for place in places}
    for place, (name, step) in enumerate(_transforming_steps(estimator)):
        if not (listed := _variables_of(step)):
            continue
        if present := [variable for variable in listed if variable not in absent]:
            step.set_params(variables=present)
        else:
            estimator.steps[place] = name, "passthrough"
    return estimator


def _transforming_steps(estimator: Any) -> list[tuple[str, Any]]:
    return list(estimator.steps[:-1]) if isinstance(estimator, Pipeline) else []


def _variables_of(step: Any) -> list[str]:
    """The columns that a step names, as feature-engine's do. Empty where it gives any by place."""
    variables = getattr(step, "variables", None)
    listed: list[Any] = variables if isinstance(variables, list) else [variables]
    return listed if all(isinstance(variable, str) for variable in listed) else []


def _present(listed: Any, places: Ints, names: list[Any]) -> Any:
    """The places among the subset's columns of those that a ColumnTransformer lists."""
    if callable(listed):
        return listed
    new_place = {place: at for at, place in enumerate(places.tolist())}
    kept = [new_place[place] for place in _places_of(listed, names) if place in new_place]
    # A transformer that is given one column and not a list, such as a vectorizer, gets a vector.
    return kept[0] if kept and np.isscalar(listed) else kept


def _places_of(listed: Any, names: list[Any]) -> list[int]:
    """Of the columns that a ColumnTransformer lists by name, by place, by a mask or by a slice."""
    place_of = {name: place for place, name in enumerate(names)}
    if isinstance(listed, slice):
        start = place_of[listed.start] if isinstance(listed.start, str) else listed.start
        # A slice by name takes in its end.
        stop = place_of[listed.stop] + 1 if isinstance(listed.stop, str) else listed.stop
        return list(range(len(names))[start : stop : listed.step])
    wanted = np.atleast_1d(listed)
    if wanted.dtype.kind in "biu":
        return list(np.arange(len(names))[wanted].tolist())
    return [place_of[name] for name in wanted.tolist()]
