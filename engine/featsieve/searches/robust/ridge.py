"""Elimination by ridge regression, in which each round's penalty on a unit is the inverse of its last coefficient.

That is the adaptive ridge, whose limit is the group lasso (Grandvalet, 1998). Unlike the lasso it orders every unit,
and it drops correlated ones gradually. Included units have no penalty, so the others count for what they add to them.
"""

from dataclasses import replace

import numpy as np

from featsieve.searches.ranking.candidates import Candidates
from featsieve.searches.robust.scaled import scaled_rows
from featsieve.steps import Steps
from featsieve.types import Floats, Ints

_PENALTIES = np.logspace(-5, 1.5, 14)
"""For columns of variance 1, and a mean squared error."""
_FREEDOM_FACTOR = 1.2
"""Generalised cross-validation fits too closely on few rows, unless each degree of freedom counts for more."""
_MANY_UNITS = 100
_KEPT_SHARE = 0.72
"""Of the units, in each round. Above `_MANY_UNITS` it is half."""
_TINY = 1e-12


def eliminated(candidates: Candidates, periods: Ints | None) -> Steps[Ints]:
    """The free candidates' places, with the last to be dropped first. Each of the `periods` has its own level."""
    scaled = scaled_rows(candidates.design)
    if periods is not None:
        values, targets = (_less_means(each, periods, scaled.weights) for each in (scaled.values, scaled.targets))
        scaled = replace(scaled, values=values, targets=targets)
    roots = np.sqrt(scaled.weights)
    is_free = candidates.owners < candidates.free
    owners = candidates.owners[is_free]
    values = scaled.values[is_free] * roots
    targets = scaled.targets * roots
    if not is_free.all():
        covariates = scaled.values[~is_free] * roots
        values = _residuals(values, covariates)
        targets = _residuals(targets, covariates)
    yield
    variance = float((targets**2).sum())
    values, targets, eigenvalues = _rotated(values, targets)
    penalty = _best_penalty(eigenvalues, (targets**2).sum(axis=0), variance, len(roots)) / candidates.free

    order = np.arange(candidates.free)
    sizes = np.ones(candidates.free)
    count = candidates.free
    while count > 1:
        yield
        kept = order[:count]
        columns = np.flatnonzero(np.isin(owners, kept))
        scales = np.sqrt(sizes[owners[columns]] / sizes[kept].sum())[:, None]
        coefficients = _coefficients(values[columns] * scales, targets, penalty) * scales
        sizes = np.sqrt(np.bincount(owners[columns], (coefficients**2).sum(axis=1), candidates.free)) + _TINY
        # In single precision, copies of a column tie however they were scaled, and keep their order.
        order[:count] = kept[np.argsort(-sizes[kept].astype(np.float32), kind="stable")]
        count = count // 2 if count > _MANY_UNITS else int(count * _KEPT_SHARE)
    return order


def _less_means(values: Floats, periods: Ints, weights: Floats) -> Floats:
    totals = np.maximum(np.bincount(periods, weights), _TINY)
    return np.array([own - (np.bincount(periods, own * weights) / totals)[periods] for own in values])


def _residuals(values: Floats, covariates: Floats) -> Floats:
    return np.asarray(values - np.linalg.lstsq(covariates.T, values.T, rcond=1e-8)[0].T @ covariates)


def _rotated(values: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Both along the columns' principal axes, of which there are no more than columns, and the axes' variances."""
    columns, rows = values.shape
    if rows <= columns:
        eigenvalues, axes = np.linalg.eigh(values.T @ values)
        return values @ axes, targets @ axes, np.maximum(eigenvalues, _TINY)
    eigenvalues, axes = np.linalg.eigh(values @ values.T)
    eigenvalues = np.maximum(eigenvalues, _TINY)
    lengths = np.sqrt(eigenvalues)
    return axes * lengths, targets @ values.T @ axes / lengths, eigenvalues


def _best_penalty(eigenvalues: Floats, along_axes: Floats, variance: float, rows: int) -> float:
    """By generalised cross-validation (Golub, Heath and Wahba, 1979). `along_axes` splits the targets' variance."""
    shrinkage = eigenvalues / (eigenvalues + _PENALTIES[:, None])
    errors = variance - (2 * shrinkage - shrinkage**2) @ along_axes
    unused = 1 - (_FREEDOM_FACTOR * shrinkage.sum(axis=1) + 1) / rows
    return float(_PENALTIES[np.argmin(errors / np.maximum(unused, 1e-3) ** 2)])


def _coefficients(values: Floats, targets: Floats, penalty: float) -> Floats:
    """Columns x outputs."""
    columns, rows = values.shape
    if columns <= rows:
        return np.asarray(np.linalg.solve(values @ values.T + penalty * np.eye(columns), values @ targets.T))
    return np.asarray(values @ np.linalg.solve(values.T @ values + penalty * np.eye(rows), targets.T))
