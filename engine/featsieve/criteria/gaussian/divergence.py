from typing import Literal

import numpy as np

from featsieve.costs.filters import FormulaSize
from featsieve.criteria.gaussian.base import ClassGaussian
from featsieve.criteria.gaussian.formula import ClassMoments, Formula


class Divergence(ClassGaussian):
    """The symmetric Kullback-Leibler divergence between the classes' Gaussians, over pairs of classes."""

    name: Literal["divergence"] = "divergence"
    """Which criterion."""

    def formula(self, classes: ClassMoments) -> Formula:
        """J = the sum over i and j != i of P_i P_j (trace(C_i^-1 (C_j - C_i)) + g' C_i^-1 g), gathered by i."""
        count = len(classes.counts)
        others = np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, -1)
        weights = classes.priors[:, None, None] * classes.priors[others][..., None]
        gaps = np.sqrt(weights) * (classes.means[others] - classes.means[:, None])
        traced = (weights * (classes.covariances[others] - classes.covariances[:, None])).sum(axis=1)
        return Formula(classes.covariances, gaps, traced)

    def formula_size(self, classes: int) -> FormulaSize:
        # A traced matrix is about three times the work of a plain one, and its vectors are no dearer.
        return FormulaSize(matrices=3 * classes, vectors=classes // 3)
