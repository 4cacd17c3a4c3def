"""How much a fitted estimator of any library leans on each column that it got."""

from typing import Any

import numpy as np

from featsieve.selector.cells import column_of, is_sparse, rows_of, with_column
from featsieve.selector.estimators.boosters import gains_of
from featsieve.selector.estimators.fitting import Fitter
from featsieve.selector.estimators.parts import final_step, steps_before_final
from featsieve.types import Floats, Ints

PERMUTED_ROWS = 2000
"""Enough to tell a column that matters from one that does not, at the cost of a small prediction for each."""


def own_importances(model: Any, X: Any) -> Floats | None:
    """Its gains, importances or squared coefficients. None where it has none that can be traced to X's columns."""
    for wrapped in ("best_estimator_", "regressor_"):
        if hasattr(model, wrapped):
            return own_importances(getattr(model, wrapped), X)
    if not all(_keeps_columns(step) for step in steps_before_final(model)):
        return None
    last = final_step(model)
    if last is not model:
        return own_importances(last, X)
    own = gains_of(model)
    if own is None:
        own = getattr(model, "feature_importances_", None)
    if own is None and isinstance(getattr(model, "coef_", None), np.ndarray):
        own = (np.atleast_2d(model.coef_) ** 2).sum(axis=0)
    return np.asarray(own, float) if own is not None and np.shape(own) == (X.shape[1],) else None


def _keeps_columns(step: Any) -> bool:
    """Whether a fitted transformer gives one column for each that it gets, in the same order."""
    try:
        names = getattr(step, "feature_names_in_", [f"x{place}" for place in range(step.n_features_in_)])
        return list(step.get_feature_names_out()) == list(names)
    except AttributeError:
        return False


def permutation_importances(fitter: Fitter, model: Any, rows: Ints, places: Ints) -> Floats | None:
    """What the model loses on these rows as each column in turn is shuffled (Breiman, 2001). None for sparse cells."""
    cells = fitter.rows(rows)
    if is_sparse(cells):
        return None
    truth = fitter.y[rows]
    weighing = fitter.weighing(rows)

    def score(X: Any) -> float:
        if not hasattr(model, "predict_proba"):
            return float(fitter.scorer(model, X, truth, **weighing))
        # Brier's score moves with every row, where accuracy would leave most columns tied at no loss.
        misses = model.predict_proba(X) - (truth[:, None] == model.classes_)
        return -float(np.average((misses**2).sum(axis=1), weights=weighing.get("sample_weight")))

    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = rows_of(cells, order)
    scores = [score(with_column(cells, place, column_of(shuffled, place))) for place in places.tolist()]
    return np.asarray(score(cells) - np.array(scores))
