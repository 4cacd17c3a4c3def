from typing import Literal

from featsieve.criteria.base import Cost
from featsieve.criteria.cross_validated.classifier import Positive, Rebalanced
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.fitting.rotation import RotatedWhenWide, rotation_cost


class Logistic(Rebalanced):
    """The cross-validated score of scikit-learn's `LogisticRegression`, run to convergence."""

    name: Literal["logistic"] = "logistic"
    """Which criterion."""
    C: Positive = 1.0
    """The inverse of the strength of the L2 penalty."""

    output = "logits"
    exact = False
    iterative = True

    @property
    def has_importances(self) -> bool:
        return True

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        rotating, seen = rotation_cost(train + test, size)
        # Without the whole Hessian, and unless a rotation has made the columns orthogonal, it takes far more rounds.
        # This many are needed for counts of words. Independent columns need a tenth of them.
        slowing, size = 1 + min(size, train) * min(size / train, 2) / 16 * (96 < size == seen), seen
        outputs, rounds = (1, 4.5) if classes == 2 else (classes, 6)
        gradient = outputs * (100 + 25 * size + train * (2.2 + 0.13 * size))
        hessian = outputs * min(size, 96) ** 2 * (8 + 0.035 * train)
        edit = slowing * rounds * gradient + hessian
        return Cost(
            edit + rotating.edit,
            2.5 * edit + rotating.fresh,
            2.5 * edit + rotating.batch,
            8 * outputs * (40 * size + 4 * train + 96**2),
        )

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.logistic import LogisticModel

        weights = self.C * self.row_weights(fold)
        model = LogisticModel(fold, weights)
        if not RotatedWhenWide.pays(fold):
            return model
        return RotatedWhenWide(model, fold, lambda rotated, _: LogisticModel(rotated, weights), edits=True)
