from typing import Literal

import numpy as np

from featsieve.costs.filters import FormulaSize
from featsieve.criteria.gaussian.base import ClassGaussian
from featsieve.criteria.gaussian.formula import ClassMoments, Formula
from featsieve.types import Ints


class Mahalanobis(ClassGaussian):
    """The squared distance between two classes' means under their pooled covariance, over pairs of classes."""

    name: Literal["mahalanobis"] = "mahalanobis"
    """Which criterion."""

    def formula(self, classes: ClassMoments) -> Formula:
        members = np.eye(len(classes.counts))[classes.pairs].sum(axis=1)
        pooled = members / np.maximum(members @ classes.counts - 2, 1)[:, None]
        gaps = np.sqrt(classes.pair_weights)[:, None] * classes.gaps
        return Formula(classes.shrunk(pooled), gaps[:, None])

    def pooled(self, classes: ClassMoments) -> Ints:
        return classes.pairs

    def formula_size(self, classes: int) -> FormulaSize:
        return FormulaSize(matrices=classes * (classes - 1) // 2, vectors=1)
