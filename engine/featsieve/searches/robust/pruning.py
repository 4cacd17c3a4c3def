"""Removes a shortlist's units one at a time, each time the one that would be missed least.

What would be missed is the rise in the squared error of two models, ridge regression and the smoother. That is smooth,
where a count of errors is mostly ties and luck. It is weighed against how strong the unit looked on other evidence, so
that among near equals the choice does not follow the noise.
"""

import numpy as np

from featsieve.searches.ranking.candidates import Candidates
from featsieve.searches.robust import limits
from featsieve.searches.robust.scaled import scaled_rows
from featsieve.searches.robust.smoother import Smoother
from featsieve.steps import Steps
from featsieve.types import Bools, Floats, Ints

# These were tuned together on the development tables of `benchmarks.held_out`.
_LINEAR_SHARE = 0.6
"""Of the error, beside the smoother's."""
_RIDGE_ROWS = 3
"""The ridge is worth this many rows of no information."""
_STRENGTH_ROWS = 14
"""Being e times as strong counts as much as this many rows' worth of the error that remains."""
_CORRELATION_POWER = 1.2
_COEFFICIENT_POWER = 0.7
"""A unit's strength is its importance in the forest, times these powers of two other measures."""
_HEAVY_RIDGE = 0.3
_LEAST_IMPORTANCE = 1e-3
_LEAST_CORRELATION_SHARE = 0.02
_LEAST_COEFFICIENT_SHARE = 0.2
"""Each measure has a floor, so that no one of them can rule a unit out."""
_RECHECKED = 8
"""The smoother is dear, so each step asks it again only about the units that were nearest to being removed."""


def pruned(candidates: Candidates, importances: Floats, random: np.random.Generator) -> Steps[Ints]:
    """The free candidates' places, with the last to be removed first."""
    whole = scaled_rows(candidates.design)
    owners = candidates.owners
    rows = len(whole.weights)
    covariance, products = whole.covariances()
    sample = whole.take(candidates.design.samples.drawn_evenly(limits.SMOOTHER_ROWS, random))
    strengths = _log_strengths(candidates, importances, covariance, products, rows)
    strengths *= _STRENGTH_ROWS / len(sample.weights)
    columns_of = [np.flatnonzero(owners == place) for place in range(candidates.free)]
    covariance = covariance + _RIDGE_ROWS / rows * np.eye(len(owners))
    smoother = Smoother(sample)
    smoother.add(np.arange(len(owners)))

    present = np.ones(len(owners), bool)
    remaining = np.arange(candidates.free)
    removed: list[int] = []
    smoother_rises = np.full(candidates.free, -np.inf)
    while len(remaining) > 1:
        yield
        residual, linear_rises = _linear_rises(covariance, products, present, [columns_of[at] for at in remaining])
        loss = smoother.tuned_loss()
        # Generalised cross-validation makes the linear model's error comparable with the smoother's.
        noise = min(residual / max(1 - present.sum() / rows, 0.1) ** 2, loss)
        worth = _LINEAR_SHARE * linear_rises + noise * strengths[remaining]
        checked = np.argsort(worth + (1 - _LINEAR_SHARE) * smoother_rises[remaining], kind="stable")
        if removed:
            checked = checked[:_RECHECKED]
        for place in remaining[checked]:
            smoother_rises[place] = smoother.loss_without(columns_of[place]) - loss
        worth += (1 - _LINEAR_SHARE) * smoother_rises[remaining]
        weakest = int(remaining[checked[worth[checked].round(9).argmin()]])

        smoother.add(columns_of[weakest], -1)
        present[columns_of[weakest]] = False
        remaining = remaining[remaining != weakest]
        removed.insert(0, weakest)
    return np.append(remaining, np.array(removed, np.int64))


def _log_strengths(
    candidates: Candidates, importances: Floats, covariance: Floats, products: Floats, rows: int
) -> Floats:
    """From the forest, from each unit's own correlation, and from its coefficient under a heavy ridge."""
    correlations = candidates.by_unit((products**2).sum(axis=1))
    correlations += max(_RIDGE_ROWS / rows, _LEAST_CORRELATION_SHARE * correlations.max())
    solved = np.linalg.solve(covariance + _HEAVY_RIDGE * np.eye(len(products)), products)
    coefficients = np.sqrt(candidates.by_unit((solved**2).sum(axis=1)))
    coefficients += _LEAST_COEFFICIENT_SHARE * coefficients.mean() + 1e-9
    strengths: Floats = np.log(importances + _LEAST_IMPORTANCE)
    strengths += _CORRELATION_POWER * np.log(correlations)
    strengths += _COEFFICIENT_POWER * np.log(coefficients)
    return strengths


def _linear_rises(covariance: Floats, products: Floats, present: Bools, units: list[Ints]) -> tuple[float, Floats]:
    """The error of ridge regression on the present columns, and its rise without each of these sets of them."""
    inverse = np.linalg.inv(covariance[present][:, present])
    places = present.cumsum() - 1
    weights = inverse @ products[present]
    by_column = (weights**2).sum(axis=1) / inverse.diagonal()
    rises: Floats = by_column[places[[columns[0] for columns in units]]]
    for unit, columns in enumerate(units):
        if len(columns) > 1:
            own = places[columns]
            rises[unit] = (weights[own] * np.linalg.solve(inverse[own][:, own], weights[own])).sum()
    return 1 - float((weights * products[present]).sum()), rises
