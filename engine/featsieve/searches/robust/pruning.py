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
from featsieve.types import Floats, Ints

LINEAR_SHARE = 0.6
_RIDGE_ROWS = 3
"""The ridge is worth this many rows of no information."""
_TEMPER = 14
"""Being e times as strong counts as much as this many rows' worth of the error that remains."""
_RECHECKED = 8
"""The smoother is dear, so each step asks it again only about the units that were nearest to being removed."""
_ALONE, _SHRUNK = 1.2, 0.7


def pruned(candidates: Candidates, importances: Floats, random: np.random.Generator) -> Steps[Ints]:
    """The free candidates' places, with the last to be removed first."""
    whole, owners = scaled_rows(candidates.design), candidates.owners
    (covariance, products), rows = whole.covariances(), len(whole.weights)
    near = whole.take(candidates.design.samples.drawn_evenly(limits.SMOOTHER_ROWS, random))
    strengths = _log_strengths(candidates, importances, covariance, products, rows)
    strengths *= _TEMPER / len(near.weights)
    columns_of = [np.flatnonzero(owners == place) for place in range(candidates.free)]
    covariance = covariance + _RIDGE_ROWS / rows * np.eye(len(owners))
    smoother, present = Smoother(near), np.ones(len(owners), bool)
    smoother.add(np.arange(len(owners)))
    remaining, removed, rises = np.arange(candidates.free), list[int](), np.full(candidates.free, -np.inf)
    while len(remaining) > 1:
        yield
        residual, linear = _linear_rises(covariance, products, present, [columns_of[place] for place in remaining])
        loss = smoother.tuned_loss()
        # Generalised cross-validation makes the linear model's error comparable with the smoother's.
        noise = min(residual / max(1 - present.sum() / rows, 0.1) ** 2, loss)
        worth = LINEAR_SHARE * linear + noise * strengths[remaining]
        checked = np.argsort(worth + (1 - LINEAR_SHARE) * rises[remaining], kind="stable")[
            : _RECHECKED if removed else None
        ]
        rises[remaining[checked]] = [smoother.loss_without(columns_of[place]) - loss for place in remaining[checked]]
        weakest = int(
            remaining[checked[(worth[checked] + (1 - LINEAR_SHARE) * rises[remaining[checked]]).round(9).argmin()]]
        )
        smoother.add(columns_of[weakest], -1)
        present[columns_of[weakest]], remaining, removed = False, remaining[remaining != weakest], [weakest, *removed]
    return np.append(remaining, np.array(removed, np.int64))


def _log_strengths(
    candidates: Candidates, importances: Floats, covariance: Floats, products: Floats, rows: int
) -> Floats:
    """From the forest, from each unit's own correlation, and from its coefficient under a heavy ridge."""
    alone = candidates.by_unit((products**2).sum(axis=1))
    shrunk = np.sqrt(
        candidates.by_unit((np.linalg.solve(covariance + 0.3 * np.eye(len(products)), products) ** 2).sum(axis=1))
    )
    strengths: Floats = (
        np.log(importances + 1e-3)
        + _ALONE * np.log(alone + max(3 / rows, 0.02 * alone.max()))
        + _SHRUNK * np.log(shrunk + 0.2 * shrunk.mean() + 1e-9)
    )
    return strengths


def _linear_rises(covariance: Floats, products: Floats, present: np.ndarray, units: list[Ints]) -> tuple[float, Floats]:
    """The error of ridge regression on the present columns, and its rise without each of these sets of them."""
    inverse, places = np.linalg.inv(covariance[present][:, present]), present.cumsum() - 1
    weights = inverse @ products[present]
    rises: Floats = ((weights**2).sum(axis=1) / inverse.diagonal())[places[[columns[0] for columns in units]]]
    for unit, columns in enumerate(units):
        if len(columns) > 1:
            own = places[columns]
            rises[unit] = (weights[own] * np.linalg.solve(inverse[own][:, own], weights[own])).sum()
    return 1 - float((weights * products[present]).sum()), rises
