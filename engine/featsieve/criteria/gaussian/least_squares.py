from typing import Literal

from featsieve.costs.filters import FormulaSize
from featsieve.criteria.base import Scorer
from featsieve.criteria.gaussian.base import QuadraticForm
from featsieve.data.columns.design import Design


class LeastSquares(QuadraticForm):
    """R squared of a least squares fit with an intercept, on all the rows. Its best subsets can be proved."""

    name: Literal["least_squares"] = "least_squares"
    """Which criterion."""

    tasks = ("regression",)
    weighs_rows = True

    def formula_size(self, classes: int) -> FormulaSize:
        return FormulaSize(matrices=1, vectors=1)

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.gaussian.scorer import least_squares_scorer

        return least_squares_scorer(design)
