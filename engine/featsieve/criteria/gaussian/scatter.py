from typing import Literal

import numpy as np

from featsieve.criteria.gaussian.base import Gaussian
from featsieve.criteria.gaussian.formula import Classes, Formula


class Scatter(Gaussian):
    """trace(Sw^-1 Sb): the spread between the classes against the spread within them. The fastest criterion."""

    name: Literal["scatter"] = "scatter"
    """Which criterion."""

    def formula(self, classes: Classes) -> Formula:
        # Sb has rank one less than the classes: merging them in one at a time gives that many vectors.
        merged = classes.priors.cumsum()
        centres = (classes.priors[:, None] * classes.means).cumsum(axis=0) / merged[:, None]
        weights = np.sqrt(classes.priors[1:] * merged[:-1] / merged[1:])
        return Formula(classes.within[None], (weights[:, None] * (classes.means[1:] - centres[:-1]))[None])

    def work(self, classes: int) -> tuple[int, int, bool]:
        return 1, classes - 1, False
