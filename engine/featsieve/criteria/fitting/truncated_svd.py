"""Least squares on nearly collinear columns, by a singular value decomposition that drops the weakest directions.

Which directions those are changes with the subset, so a column cannot be removed by a simple update. But where the
covariance has the eigenvalues d, and v is that column's entry in each eigenvector, the eigenvalues without the column
are the roots m of the secular equation sum(v^2 / (d - m)) = 0, one between each two of d, and the eigenvectors are
v / (d - m) (Golub, Some modified matrix eigenvalue problems, 1973). So one decomposition serves every removal.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, dot, fill
from featsieve.compiled.jit import inline, kernel
from featsieve.types import Floats, Ints

_LEAST_ENTRY = 1e-30
"""An entry of v that is nearer to 0 is given this value, which moves its root off the pole and changes no digit."""
_ROOT_TOLERANCE = 1e-13
"""Of the sum of the equation's terms' sizes: a little above what rounding leaves."""
_LEAST_LEFT = 1e-6
"""A removal that leaves less of the greatest eigenvalue has taken the digits of the weak directions with it."""
_MOST_ROUNDS = 50
"""A root usually takes about four."""


class Decomposition(NamedTuple):
    """The thin singular value decomposition of some columns, with the target in its terms."""

    directions: Floats
    """Columns x directions, the strongest first."""
    values: Floats
    target: Floats
    """By direction."""

    @staticmethod
    def of(rows: Floats, target: Floats) -> "Decomposition":
        """`rows` is columns x rows."""
        directions, values, of_rows = np.linalg.svd(rows, full_matrices=False)
        return Decomposition(directions, values, of_rows @ target)

    def coefficients(self, least: float, ridge: float) -> Floats:
        """Without the directions whose singular value is below `least` times the greatest."""
        kept = self.values > self.values[0] * least
        values = self.values[kept]
        along = self.target[kept] * values / (values**2 + ridge)
        return np.asarray(self.directions[:, kept] @ along)

    def predictions_without(self, removed: Ints, least: float, test: Floats) -> Floats:
        """Removals x test rows, for a fit without each of these columns in turn. NaN for one to be fitted afresh."""
        entries = self.directions[removed]
        test_along = self.directions.T @ test
        # Where there are more columns than rows, part of a column lies outside all the directions. That part is one
        # more direction, with an eigenvalue of 0.
        wide = len(self.directions) > len(self.values)
        outside = np.sqrt((1 - (entries**2).sum(axis=1)).clip(0)) if wide else np.zeros(len(removed))
        poles = np.append(self.values**2, 0.0)
        covariances = np.append(self.values * self.target, 0.0)
        all_entries = np.column_stack([entries, outside])
        all_entries[np.abs(all_entries) < _LEAST_ENTRY] = _LEAST_ENTRY
        fits = np.empty(all_entries.shape)
        _fit_removals(poles, all_entries, covariances, least**2, np.empty(len(poles)), fits)
        predictions: Floats = fits[:, :-1] @ test_along
        if wide:
            test_outside = (test[removed] - entries @ test_along) / all_entries[:, -1:]
            predictions += fits[:, -1:] * test_outside
        return predictions


@inline
def _fill_eigenvector(poles: Floats, entries: Floats, origin: float, offset: float, vector: Floats) -> None:
    """v / (d - m), for the root m = origin + offset. The origin is the nearest pole, so no digit of the gap is lost."""
    for place in range(len(poles)):
        vector[place] = entries[place] / ((poles[place] - origin) - offset)


@inline
def _find_root(poles: Floats, entries: Floats, upper: int, vector: Floats) -> float:
    """The root between the pole `upper` and the next, or NaN. Its eigenvector, not normalised, is left in `vector`.

    Each round stands one pole and a constant in for the terms on either side, and solves the quadratic that results
    (Li, Solving secular equations stably and efficiently, 1993: "the middle way").
    """
    lower = upper + 1
    count_below = len(poles) - lower
    gap = poles[upper] - poles[lower]
    origin = poles[lower]
    offset = gap / 2
    near_upper = False
    for turn in range(_MOST_ROUNDS):
        _fill_eigenvector(poles, entries, origin, offset, vector)
        above = dot(entries, vector, lower)
        below = dot(entries[lower:], vector[lower:], count_below)
        if abs(above + below) <= _ROOT_TOLERANCE * (above - below):
            return float(origin + offset)
        if turn == 0 and above + below < 0:  # The sum rises between two poles, so the root is in the upper half.
            near_upper = True
            origin = poles[upper]
            offset = -offset
        to_upper = (poles[upper] - origin) - offset
        to_lower = (poles[lower] - origin) - offset
        slope_above = dot(vector, vector, lower)
        slope_below = dot(vector[lower:], vector[lower:], count_below)
        constant = above + below - slope_above * to_upper - slope_below * to_lower
        upper_weight = slope_above * to_upper**2
        lower_weight = slope_below * to_lower**2
        if near_upper:
            offset = -_distance_from_pole(upper_weight, lower_weight, -constant, gap)
        else:
            offset = _distance_from_pole(lower_weight, upper_weight, constant, gap)
    return math.nan


@inline
def _distance_from_pole(near: float, far: float, constant: float, gap: float) -> float:
    """The x between 0 and `gap` at which constant + far / (gap - x) = near / x, by the form that cancels nothing."""
    linear = constant * gap + near + far
    root = math.sqrt((constant * gap + far - near) ** 2 + 4 * near * far)
    if linear > 0:
        return 2 * near * gap / (linear + root)
    return (linear - root) / (2 * constant)


@kernel
def _fit_removals(
    poles: Floats, entries: Floats, covariances: Floats, least_share: float, vector: Floats, fits: Floats
) -> None:
    """Fill removals x directions with the coefficients, summed over the eigenvalues above a share of the greatest.

    `covariances` are the directions' with the target.
    """
    count = len(poles)
    for removal in range(len(entries)):
        fit = fits[removal]
        fill(fit, 0.0, count)
        least = 0.0
        for upper in range(count - 1):
            if poles[upper] <= least:
                break
            root = _find_root(poles, entries[removal], upper, vector)
            if upper == 0:
                least = root * least_share
                if not root > _LEAST_LEFT * poles[0]:
                    fill(fit, math.nan, count)
                    break
            if root <= least:
                break
            add_scaled(fit, dot(vector, covariances, count) / (root * dot(vector, vector, count)), vector, count)
