"""Least squares and ridge regression, from a fold's cross-products."""

import math

import numpy as np

from featsieve.criteria.cross_validated.fold import Fold
from featsieve.criteria.fitting.linear_functions import LinearFunctions
from featsieve.types import Floats, Ints

_LEAST_SINGULAR_VALUE = 1e-6
"""As a share of the greatest. `LinearRegression` drops the directions below it."""


class LinearModel(LinearFunctions):
    def __init__(self, fold: Fold, alpha: float) -> None:
        shares = fold.row_weights / fold.row_weights.sum()
        rows, test = fold.scaling.standardise(fold.train), fold.scaling.standardise(fold.test)
        centres = (rows * shares).sum(axis=1, keepdims=True)
        rows -= centres
        rows *= np.sqrt(shares * len(shares))
        mean = float(shares @ fold.labels)
        self._target = (fold.labels - mean) * np.sqrt(shares * len(shares))
        # The columns are standardised for the arithmetic in any case. Without `scale`, the penalty makes up for that.
        self._units = np.ones(len(rows)) if fold.standard else fold.scaling.deviations
        self._alpha = alpha / fold.row_weights.sum()
        diagonal = np.where(fold.scaling.constant, 1.0, self._alpha / self._units**2)
        products = np.einsum("ij,j->i", rows, self._target)[:, None] / len(shares)
        super().__init__(rows, diagonal, products, test - centres, np.array([mean]), 0.0, len(shares) - 1)

    def weights(self, columns: Ints) -> Floats:
        units, root = self._units[columns, None], math.sqrt(len(self._target))
        rows = self.rows[columns] * units / root
        if self._alpha > 1e-8 * (rows**2).sum():
            if len(columns) > len(self._target):
                duals = np.linalg.solve(rows.T @ rows + self._alpha * np.eye(rows.shape[1]), self._target / root)
                return np.asarray((rows @ duals)[:, None] * units)
            ridged = rows @ rows.T + self._alpha * np.eye(len(rows))
            return np.asarray(np.linalg.solve(ridged, self.means[columns] * units) * units)
        left, values, right = np.linalg.svd(rows, full_matrices=False)
        kept = values > values[0] * (1e-15 if self._alpha else _LEAST_SINGULAR_VALUE)
        along = right[kept] @ self._target / root * values[kept] / (values[kept] ** 2 + self._alpha)
        return np.asarray((left[:, kept] @ along)[:, None] * units)
