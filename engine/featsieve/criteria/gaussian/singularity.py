"""Whether a covariance can be inverted on all of a table's features, and so on every subset of them."""

from functools import cache, cached_property

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import within_class
from featsieve.types import Floats, Ints

LEAST_PIVOT = 1e-8
AUTO_RIDGE = 1e-6
AUTO_SHRINKAGE = 0.5


class Spread:
    """A design's rows about their classes' means, for judging covariances and for building them."""

    def __init__(self, design: Design, scale: str) -> None:
        values, scaling = design.scaled(scale)
        self.constant = scaling.constant
        self.rows, self.counts, self.means = within_class(values, design.labels)
        self._judged = np.flatnonzero(~self.constant & ~design.reference)
        self._units = np.ones(design.width) if scale == "standard" else scaling.deviations
        # Of a table that is too large to hold, only some columns are at hand, so it is taken to be singular.
        self._partial = not design.is_whole

    def any_singular(self, pooled: Ints) -> bool:
        """Whether any row of `pooled`, a set of classes, has a singular pooled covariance."""
        freedom, judged = (self.counts - 1)[pooled].sum(axis=1), self._judged
        if self._partial or len(judged) > freedom.min():
            return True
        parts = np.split(self.rows, self.counts.cumsum()[:-1], axis=1)

        @cache
        def scatter(label: int) -> Floats:
            standardised = parts[label][judged] / self._units[judged, None]
            return np.asarray(standardised @ standardised.T)

        pairs = zip(pooled, freedom, strict=True)
        return any(is_singular(np.sum([*map(scatter, members)], axis=0) / degrees) for members, degrees in pairs)

    @cached_property
    def singular(self) -> bool:
        return self.any_singular(np.arange(len(self.counts))[None])


def is_singular(covariance: Floats, least_pivot: float = LEAST_PIVOT) -> bool:
    try:
        return bool((np.linalg.cholesky(covariance).diagonal() ** 2 < least_pivot).any())
    except np.linalg.LinAlgError:
        return True
