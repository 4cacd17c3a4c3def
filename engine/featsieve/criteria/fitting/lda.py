"""Linear discriminants, on columns scaled to a variance of 1 within the classes."""

import math

import numpy as np

from featsieve.criteria.cross_validated.fold import Fold
from featsieve.criteria.fitting.linear_functions import LinearFunctions
from featsieve.data.columns.scaling import within_class
from featsieve.types import Floats, Ints

_LEAST_VARIANCE = 1e-8
"""scikit-learn's SVD solver drops directions with no more variance."""
_SEPARATING = 1e-3


class LdaModel(LinearFunctions):
    def __init__(self, fold: Fold) -> None:
        rows, counts, means = within_class(fold.scaling.standardise(fold.train), fold.labels)
        within = np.sqrt(np.einsum("ij,ij->i", rows, rows) / len(fold.labels))
        # A column that no class varies in separates perfectly, if at all. It gets a tiny variance of its own.
        flat = within < 1e-7
        within[flat] = math.sqrt(_LEAST_VARIANCE)
        rows[flat] = 0
        rows /= within[:, None]
        means, test = means / within[:, None], fold.scaling.standardise(fold.test) / within[:, None]
        log_priors = np.log(counts / len(fold.labels))
        super().__init__(rows, flat.astype(float), means, test, log_priors, 0.5, len(fold.labels) - len(counts))

    def weights(self, columns: Ints) -> Floats:
        rows, means = self.rows[columns] / math.sqrt(self.rows.shape[1]), self.means[columns]
        flat = self.diagonal[columns]
        if len(columns) - flat.sum() > self.rank:
            variances, vectors = np.linalg.eigh(rows.T @ rows)
            vectors, variances = vectors[:, variances > _LEAST_VARIANCE], variances[variances > _LEAST_VARIANCE]
            weights = rows @ (vectors / variances**2 @ (vectors.T @ (rows.T @ means))) + means * flat[:, None]
        else:
            variances, vectors = np.linalg.eigh(rows @ rows.T + np.diag(flat))
            along = vectors.T @ means
            # Of the directions that no class varies in, those in which the classes differ are perfect separators.
            used = (variances > _LEAST_VARIANCE) | (np.abs(along).max(axis=1) > _SEPARATING)
            weights = vectors @ (along * (used / np.maximum(variances, _LEAST_VARIANCE))[:, None])
        return np.asarray(weights)
