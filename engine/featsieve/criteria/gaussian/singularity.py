"""Whether a covariance can be inverted on all of a table's features, and so on every subset of them."""

from functools import cache

import numpy as np

from featsieve.data.design import Design, within_class
from featsieve.types import Floats, Ints

LEAST_PIVOT = 1e-8
AUTO_RIDGE = 1e-6
AUTO_SHRINKAGE = 0.5


def any_singular(design: Design, pooled: Ints) -> bool:
    """Whether any row of `pooled`, a set of classes, has a singular pooled covariance."""
    judged = design.standardised.any(axis=1) & ~design.reference
    freedom = (np.bincount(design.labels) - 1)[pooled].sum(axis=1)
    if judged.sum() > freedom.min():
        return True
    rows, counts, _ = within_class(design.standardised[judged], design.labels)
    parts = np.split(rows, counts.cumsum()[:-1], axis=1)

    @cache
    def scatter(label: int) -> Floats:
        product: Floats = parts[label] @ parts[label].T
        return product

    for members, degrees in zip(pooled, freedom, strict=True):
        try:
            pivots = np.linalg.cholesky(sum(map(scatter, members)) / degrees).diagonal() ** 2
        except np.linalg.LinAlgError:
            return True
        if (pivots < LEAST_PIVOT).any():
            return True
    return False


def within_is_singular(design: Design) -> bool:
    return any_singular(design, np.arange(len(design.classes))[None])
