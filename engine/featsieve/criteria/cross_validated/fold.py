"""What cross-validation hands a model, and what it asks of one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from featsieve.data.design import Scaling
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

Scoring = Literal[
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "matthews_corrcoef",
    "roc_auc",
    "average_precision",
    "neg_log_loss",
    "neg_cost",
]
Output = Literal["logits", "log_joint", "probabilities", "margins"]
"""What a classifier's decisions are. Each is highest for the predicted class."""
FOLD_BYTES = 512 << 20
"""Folds that would take more are not kept; each batch then makes its own, from just the columns that it names."""


@dataclass(frozen=True)
class Fold:
    """One split of the rows, imputed from its training rows. The arrays are columns x rows."""

    train: Floats
    labels: Ints
    """The training rows' classes, numbered among those present."""
    classes: list[str]
    test: Floats
    scaling: Scaling
    standard: bool
    leaves_self_out: bool = False
    """The test rows are the training rows, and each must be judged by the others."""

    def scaled(self) -> tuple[Floats, Floats]:
        if not self.standard:
            return self.train, self.test
        return self.scaling.standardise(self.train), self.scaling.standardise(self.test)

    def centred(self) -> tuple[Floats, Floats]:
        """As `scaled`, but centred in any case: for a model that a shift changes only by costing it digits."""
        means = self.scaling.means[:, None]
        return self.scaled() if self.standard else (self.train - means, self.test - means)


class FoldModel(ABC):
    """A classifier ready to be fitted to any subset of one fold's columns."""

    @abstractmethod
    def decide(self, moves: Moves, decisions: Floats) -> None:
        """Fill moves x classes x test rows. NaN in a move's first cell marks a fit that failed."""
