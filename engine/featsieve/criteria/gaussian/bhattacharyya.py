from typing import ClassVar, Literal

import numpy as np

from featsieve.compiled.link import Link
from featsieve.costs.filters import FormulaSize
from featsieve.criteria.gaussian.base import ClassGaussian
from featsieve.criteria.gaussian.formula import ClassMoments, Formula


class Overlap(ClassGaussian):
    """A criterion built on each pair's Bhattacharyya distance."""

    link: ClassVar[Link]

    def formula(self, classes: ClassMoments) -> Formula:
        """The pairs' mean covariances, then the classes' own, which are there for their determinants."""
        matrices = np.concatenate([classes.covariances[classes.pairs].mean(axis=1), classes.covariances])
        vectors = np.concatenate([classes.gaps / np.sqrt(8), np.zeros_like(classes.means)])
        return Formula(matrices, vectors[:, None], link=self.link)

    def formula_size(self, classes: int) -> FormulaSize:
        return FormulaSize(matrices=classes * (classes + 1) // 2, vectors=1, logarithms=True)


class Bhattacharyya(Overlap):
    """The Bhattacharyya distance between the classes' Gaussians, over pairs of classes."""

    name: Literal["bhattacharyya"] = "bhattacharyya"
    """Which criterion."""
    link = Link.BHATTACHARYYA


class JeffriesMatusita(Overlap):
    """2 (1 - exp(-B)) of each pair's Bhattacharyya distance B, so that pairs already far apart stop counting."""

    name: Literal["jeffries_matusita"] = "jeffries_matusita"
    """Which criterion."""
    link = Link.JEFFRIES_MATUSITA
