from typing import Literal

import numpy as np

from featsieve.costs.filters import FormulaSize
from featsieve.criteria.gaussian.base import Gaussian
from featsieve.criteria.gaussian.formula import ClassMoments, Formula


class Scatter(Gaussian):
    """trace(Sw^-1 Sb): the spread between the classes against the spread within them. The fastest criterion."""

    name: Literal["scatter"] = "scatter"
    """Which criterion."""

    def formula(self, classes: ClassMoments) -> Formula:
        # Sb has rank one less than the classes: merging them in one at a time gives that many vectors.
        merged = classes.priors.cumsum()
        centres = (classes.priors[:, None] * classes.means).cumsum(axis=0) / merged[:, None]
        weights = np.sqrt(classes.priors[1:] * merged[:-1] / merged[1:])
        vectors = weights[:, None] * (classes.means[1:] - centres[:-1])
        return Formula(classes.within[None], vectors[None])

    def formula_size(self, classes: int) -> FormulaSize:
        return FormulaSize(matrices=1, vectors=classes - 1)
