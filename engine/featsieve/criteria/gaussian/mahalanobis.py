from typing import Literal

import numpy as np

from featsieve.criteria.gaussian.base import ClassGaussian
from featsieve.criteria.gaussian.formula import Classes, Formula
from featsieve.types import Ints


class Mahalanobis(ClassGaussian):
    """The squared distance between two classes' means under their pooled covariance, over pairs of classes."""

    name: Literal["mahalanobis"] = "mahalanobis"
    """Which criterion."""

    def formula(self, classes: Classes) -> Formula:
        members = np.eye(len(classes.counts))[classes.pairs].sum(axis=1)
        pooled = members / np.maximum(members @ classes.counts - 2, 1)[:, None]
        return Formula(classes.shrunk(pooled), (np.sqrt(classes.pair_weights)[:, None] * classes.gaps)[:, None])

    def pooled(self, classes: Classes) -> Ints:
        return classes.pairs

    def work(self, classes: int) -> tuple[int, int, bool]:
        return classes * (classes - 1) // 2, 1, False
