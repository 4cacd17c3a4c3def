"""Fitting and scoring a caller's estimator. The processes that share that work import little but this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn

from featsieve.selector.cells import rows_of
from featsieve.selector.estimators.boosters import quieten, stopping_arguments
from featsieve.selector.estimators.parts import final_prefix, final_step, steps_before_final, unfitted
from featsieve.types import Floats, Ints, Json

STOPPING_SHARE = 0.15
"""Of a fit's rows, those that a booster stops on: between scikit-learn's tenth and the customary fifth."""


def own_score(model: Any, X: Any, y: Any, **weights: Any) -> Any:
    return model.score(X, y, **weights)


def weight_parameter(estimator: Any, prefix: str = "") -> str:
    """The name under which its `fit` takes the rows' weights, or that of a Pipeline where it has this prefix."""
    is_routed = sklearn.get_config()["enable_metadata_routing"]
    return "sample_weight" if is_routed else f"{prefix}{final_prefix(estimator)}sample_weight"


def cause_of(error: Exception) -> str:
    """In one line, to go inside a sentence."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line.rstrip('.')}"


@dataclass(frozen=True)
class Fitter:
    """An estimator with what it gets of one subset, for all the rows."""

    estimator: Any
    X: Any
    y: np.ndarray
    weights: Floats | None
    scorer: Any
    stopping_order: Floats | None = None
    """For a booster that stops early: of the rows that it is fitted to, it stops on those that are highest in this."""

    def rows(self, rows: Ints) -> Any:
        return rows_of(self.X, rows)

    def weighing(self, rows: Ints, name: str = "sample_weight") -> Json:
        return {} if self.weights is None else {name: self.weights[rows]}

    def fit(self, rows: Ints) -> Any:
        model = unfitted(self.estimator)
        quieten(final_step(model))
        if self.stopping_order is None:
            model.fit(self.rows(rows), self.y[rows], **self.weighing(rows, weight_parameter(model)))
            return model
        order = self.stopping_order[rows]
        is_spared = order >= np.quantile(order, 1 - STOPPING_SHARE, method="higher")
        self._fit_and_stop(model, rows[~is_spared], rows[is_spared])
        return model

    def _fit_and_stop(self, model: Any, rows: Ints, spared: Ints) -> None:
        """Step by step, since a Pipeline would hand the spared rows to its last step untransformed."""
        cells = self.rows(rows)
        spared_cells = self.rows(spared)
        for step in steps_before_final(model):
            cells = step.fit_transform(cells, self.y[rows])
            spared_cells = step.transform(spared_cells)
        booster = final_step(model)
        stopping = stopping_arguments(booster, spared_cells, self.y[spared], self.weighing(spared).get("sample_weight"))
        booster.fit(cells, self.y[rows], **self.weighing(rows), **stopping)

    def score(self, model: Any, rows: Ints) -> float:
        return float(self.scorer(model, self.rows(rows), self.y[rows], **self.weighing(rows)))

    def scores(self, splits: list[tuple[Ints, Ints]]) -> list[float] | str:
        """Each fold's, or what went wrong."""
        try:
            return [self.score(self.fit(train), test) for train, test in splits]
        except Exception as error:
            return cause_of(error)
