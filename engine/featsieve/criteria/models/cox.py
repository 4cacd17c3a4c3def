from typing import Literal

from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.cox import cox_fold_cost
from featsieve.costs.models import rotation_cost
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.fitting.rotation import RotatedWhenWide


class Cox(CrossValidated):
    """The cross-validated concordance of Cox's proportional hazards model, with Efron's ties and a ridge penalty, as
    scikit-survival's `CoxPHSurvivalAnalysis(alpha, ties="efron")`."""

    name: Literal["cox"] = "cox"
    """Which criterion."""
    alpha: float = Field(1.0, ge=0, le=1e12)
    """The strength of the L2 penalty."""

    tasks = ("survival",)
    weighs_rows = True
    exact = False
    iterative = True
    failure = "a fold has no event that another of its rows outlived, or the model could not be fitted"

    @property
    def skips_reference_levels(self) -> bool:
        return not self.alpha

    @property
    def has_importances(self) -> bool:
        return True

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        rotating, seen = rotation_cost(train + test, size)
        own = cox_fold_cost(train, test, seen)
        return own._replace(edit=own.edit + rotating.edit, fresh=own.fresh + rotating.fresh)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.survival.model import CoxModel

        model = CoxModel(fold, self.alpha)
        if not RotatedWhenWide.pays(fold):
            return model
        return RotatedWhenWide(model, fold, lambda rotated, _: CoxModel(rotated, self.alpha), edits=True)
