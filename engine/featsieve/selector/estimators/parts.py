"""The estimators that an estimator is made of."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline


def first_step(estimator: Any) -> Any:
    """What comes first in any pipelines."""
    return first_step(estimator.steps[0][1]) if isinstance(estimator, Pipeline) else estimator


def final_step(estimator: Any) -> Any:
    """The model at the end of any pipelines."""
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def final_prefix(estimator: Any) -> str:
    """What the names of that model's parameters start with."""
    if not isinstance(estimator, Pipeline):
        return ""
    name, last = estimator.steps[-1]
    return f"{name}__{final_prefix(last)}"


def steps_before_final(estimator: Any) -> list[Any]:
    """The transformers ahead of that model, in order."""
    if not isinstance(estimator, Pipeline):
        return []
    *before, last = (step for _, step in estimator.steps)
    return [step for step in before if step not in (None, "passthrough")] + steps_before_final(last)


def parts_of(estimator: Any) -> Iterator[Any]:
    """The estimator and every one inside it."""
    if hasattr(estimator, "get_params"):
        yield estimator
        for value in estimator.get_params().values():
            if hasattr(value, "get_params") and not isinstance(value, type):
                yield value


def unfitted(estimator: Any) -> Any:
    """As `clone`, which refuses an estimator that copies a list that it is given, as CatBoost's do."""
    try:
        return clone(estimator)
    except RuntimeError:
        return type(estimator)(**deepcopy(estimator.get_params(deep=False)))
