"""Whether a covariance can be inverted on all of a table's features, and so on every subset of them."""

from functools import cache, cached_property

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import within_class
from featsieve.types import Floats, Ints

_LEAST_PIVOT = 1e-8
"""A standardised column of which the others leave less variance has lost half of its digits."""
AUTO_RIDGE = 1e-6
"""Far above that, and too small to move the J of a regular subset."""
AUTO_SHRINKAGE = 0.5
"""Halfway to the pooled covariance, so that a class's own shape still counts."""


class WithinClass:
    """A design's rows about their classes' means, for judging covariances and for building them."""

    def __init__(self, design: Design, scale: str) -> None:
        values, scaling = design.scaled(scale)
        self.constant = scaling.constant
        self.rows, self.counts, self.means = within_class(values, design.labels)
        self._tested = np.flatnonzero(~self.constant & ~design.reference)
        self._units = np.ones(design.width) if scale == "standard" else scaling.deviations
        # Of a table that is too large to hold, only some columns are at hand, so it is taken to be singular.
        self._partial = not design.is_whole

    def any_singular(self, pooled: Ints) -> bool:
        """Whether any row of `pooled`, a set of classes, has a singular pooled covariance."""
        freedom = (self.counts - 1)[pooled].sum(axis=1)
        if self._partial or len(self._tested) > freedom.min():
            return True
        by_class = np.split(self.rows, self.counts.cumsum()[:-1], axis=1)

        @cache
        def scatter(label: int) -> Floats:
            standardised = by_class[label][self._tested] / self._units[self._tested, None]
            return np.asarray(standardised @ standardised.T)

        for members, degrees in zip(pooled, freedom, strict=True):
            covariance = np.sum([scatter(label) for label in members], axis=0) / degrees
            if is_singular(covariance):
                return True
        return False

    @cached_property
    def singular(self) -> bool:
        """Whether the covariance that is pooled over all the classes is."""
        return self.any_singular(np.arange(len(self.counts))[None])


def is_singular(covariance: Floats, least_pivot: float = _LEAST_PIVOT) -> bool:
    try:
        lower = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return True
    return bool((lower.diagonal() ** 2 < least_pivot).any())
