"""Linear discriminants (Fisher 1936), on columns scaled to a variance of 1 within the classes."""

import math

import numpy as np

from featsieve.criteria.cross_validated.fold import Fold
from featsieve.criteria.fitting.linear_functions import LinearFunctions
from featsieve.data.columns.scaling import within_class
from featsieve.types import Floats, Ints

_LEAST_VARIANCE = 1e-8
"""scikit-learn's SVD solver drops directions with no more variance."""
_FLAT_DEVIATION = 1e-7
"""A standardised column with less within the classes has only rounding there."""
_SEPARATING = 1e-3
"""Classes whose means differ by more, along a direction without variance, really differ there."""


class LdaModel(LinearFunctions):
    """Each class's logit is a linear function of the columns."""

    def __init__(self, fold: Fold) -> None:
        rows, counts, means = within_class(fold.scaling.standardise(fold.train), fold.labels)
        within = np.sqrt(np.einsum("ij,ij->i", rows, rows) / len(fold.labels))
        # A column that no class varies in separates perfectly, if at all. It gets a tiny variance of its own.
        flat = within < _FLAT_DEVIATION
        within[flat] = math.sqrt(_LEAST_VARIANCE)
        rows[flat] = 0
        rows /= within[:, None]
        super().__init__(
            rows,
            diagonal=np.where(flat, 1.0, 0.0),
            means=means / within[:, None],
            test=fold.scaling.standardise(fold.test) / within[:, None],
            offsets=np.log(counts / len(fold.labels)),
            penalty=0.5,
            rank=len(fold.labels) - len(counts),
        )

    def weights(self, columns: Ints) -> Floats:
        """From the eigenvectors of the covariance, or with more columns than rows from those of the rows' products."""
        rows = self.rows[columns] / math.sqrt(self.rows.shape[1])
        means = self.means[columns]
        flat = self.diagonal[columns]
        if len(columns) - flat.sum() > self.rank:
            variances, vectors = np.linalg.eigh(rows.T @ rows)
            kept = variances > _LEAST_VARIANCE
            vectors = vectors[:, kept]
            along = vectors.T @ (rows.T @ means)
            return np.asarray(rows @ (vectors / variances[kept] ** 2 @ along) + means * flat[:, None])
        variances, vectors = np.linalg.eigh(rows @ rows.T + np.diag(flat))
        along = vectors.T @ means
        # Of the directions that no class varies in, those in which the classes differ are perfect separators.
        used = (variances > _LEAST_VARIANCE) | (np.abs(along).max(axis=1) > _SEPARATING)
        precisions = np.where(used, 1 / np.maximum(variances, _LEAST_VARIANCE), 0.0)
        return np.asarray(vectors @ (along * precisions[:, None]))
