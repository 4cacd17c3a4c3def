from typing import Literal

from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.models import linear_functions_cost
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import Fold, FoldModel


class Linear(CrossValidated):
    """The cross-validated score of least squares, as scikit-learn's `LinearRegression`, or with `alpha` its `Ridge`."""

    name: Literal["linear"] = "linear"
    """Which criterion."""
    alpha: float = Field(0, ge=0, le=1e12)
    """The strength of the L2 penalty."""

    tasks = ("regression",)
    weighs_rows = True
    exact = False

    @property
    def skips_reference_levels(self) -> bool:
        return not self.alpha

    @property
    def has_importances(self) -> bool:
        return True

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return linear_functions_cost(train, test, 1, size)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.linear import LinearModel

        return LinearModel(fold, self.alpha)
