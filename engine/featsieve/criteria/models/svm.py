from typing import Annotated, Literal

from featsieve.costs import Cost
from featsieve.costs.models import svm_cost
from featsieve.criteria.cross_validated.classifier import Positive, Rebalanced
from featsieve.criteria.cross_validated.fold import KERNEL_CACHE_BYTES, Fold, FoldModel
from featsieve.criteria.fitting.rotation import RotatedWhenWide
from featsieve.types import Ints, must_be


class Svm(Rebalanced):
    """The cross-validated score of a support vector machine, as scikit-learn's `SVC`."""

    name: Literal["svm"] = "svm"
    """Which criterion."""
    kernel: Literal["rbf", "linear"] = "rbf"
    """The kernel."""
    C: Positive = 1.0
    """The price of a row on the wrong side of its margin."""
    gamma: Annotated[Literal["scale", "auto"] | Positive, must_be("scale, auto, or from 1e-9 to 1e9")] = "scale"
    """The width of `rbf`. `scale` is 1 / (columns x their variance), and `auto` is 1 / columns."""

    output = "margins"
    balances_by_weight = False
    failure = "the solver did not converge on them; lower `C`, or use `scale` standard"

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return svm_cost(train, test, classes, size, linear=self.kernel == "linear", price=self.C)

    def shared_bytes(self, train: float) -> float:
        """The cache of the kernel matrix, in single precision."""
        return min(4 * train**2, KERNEL_CACHE_BYTES)

    def model(self, fold: Fold) -> FoldModel:
        from featsieve.criteria.fitting.svm import SvmModel

        prices = self.C * self.row_weights(fold)
        model = SvmModel(fold, prices, self.gamma if self.kernel == "rbf" else 0.0)
        if not RotatedWhenWide.pays(fold):
            return model

        def refit(rotated: Fold, columns: Ints) -> FoldModel:
            return SvmModel(rotated, prices, float(model.gammas(columns[None])[0]))

        return RotatedWhenWide(model, fold, refit, edits=False)
