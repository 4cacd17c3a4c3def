"""The form that every Gaussian criterion takes: quadratic forms and determinants of some covariance matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsieve.compiled.link import Link
from featsieve.types import Floats, Ints


@dataclass(frozen=True)
class ClassMoments:
    """The classes' moments. A covariance is written as its weights on the classes' scatter matrices."""

    counts: Ints
    means: Floats
    """Classes x columns."""
    shrinkage: float

    @cached_property
    def priors(self) -> Floats:
        priors: Floats = self.counts / self.counts.sum()
        return priors

    @cached_property
    def within(self) -> Floats:
        """The pooled within-class covariance."""
        return np.full(len(self.counts), 1 / self.counts.sum())

    @cached_property
    def covariances(self) -> Floats:
        """Each class's own, shrunk."""
        return self.shrunk(np.diag(1 / np.maximum(self.counts - 1, 1)))

    @cached_property
    def pairs(self) -> Ints:
        return np.ascontiguousarray(np.transpose(np.triu_indices(len(self.counts), 1)))

    @cached_property
    def pair_weights(self) -> Floats:
        """Each unordered pair stands for both of its orders."""
        weights: Floats = 2 * self.priors[self.pairs].prod(axis=1)
        return weights

    @cached_property
    def gaps(self) -> Floats:
        """Pairs x columns: the difference between the two classes' means."""
        gaps: Floats = self.means[self.pairs[:, 0]] - self.means[self.pairs[:, 1]]
        return gaps

    def shrunk(self, covariances: Floats) -> Floats:
        """Drawn towards the pooled covariance, as in Friedman's regularised discriminant analysis (1989)."""
        return (1 - self.shrinkage) * covariances + self.shrinkage * self.within


@dataclass(frozen=True)
class Formula:
    """Each matrix A yields ln det A and q = the sum of v' A^-1 v over its vectors v, plus trace(A^-1 T)."""

    matrices: Floats
    """Matrices x classes."""
    vectors: Floats
    """Matrices x vectors x columns."""
    traced: Floats | None = None
    """Each matrix's T, in the form of `matrices`."""
    link: Link = Link.SUM
