"""What cross-validation hands a model, and what it asks of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.data.columns.scaling import Scaling
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import Moves
from featsieve.targets import Target
from featsieve.types import Bools, Floats, Ints

KERNEL_CACHE_BYTES = 256 << 20
Output = Literal["logits", "log_joint", "probabilities", "margins"]
"""What a classifier's decisions are. Each is highest for the predicted class. A regressor's are its predictions."""


class NativeCells(NamedTuple):
    """For a model that handles categories and gaps itself, whose fold has one row of raw cells for each feature."""

    row_of: Ints
    """By column: the row that holds its feature."""
    categorical: Bools


@dataclass(frozen=True)
class Fold:
    """One split of the rows. The arrays are columns x rows, with gaps filled from the training rows."""

    train: Floats
    labels: NDArray[Any]
    """The training rows' classes, numbered among those present, or for regression their targets."""
    target: Target
    weights: Floats | None
    test: Floats
    scaling: Scaling
    standard: bool
    leaves_self_out: bool = False
    """The test rows are the training rows, and each must be judged by the others."""
    native: NativeCells | None = None

    @property
    def classes(self) -> list[str]:
        return list(self.target.classes)

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    def scaled(self) -> tuple[Floats, Floats]:
        if not self.standard:
            return self.train, self.test
        return self.scaling.standardise(self.train), self.scaling.standardise(self.test)

    def centred(self) -> tuple[Floats, Floats]:
        """As `scaled`, but centred in any case: for a model that a shift changes only by costing it digits."""
        means = self.scaling.means[:, None]
        return self.scaled() if self.standard else (self.train - means, self.test - means)


class FoldModel(ABC):
    """A model ready to be fitted to any subset of one fold's columns."""

    @abstractmethod
    def decide(self, moves: Moves, decisions: Floats) -> Steps[None] | None:
        """Fill moves x classes x test rows, with one class for regression. NaN in a move's first cell is a failed fit.

        A model whose fit can take seconds returns the work as steps, and keeps nothing in shared arrays between them.
        """

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        """The size of each column's coefficient, or its share of the splits' gains, where the model has those."""
        return at_once(None)


@dataclass(frozen=True)
class Trial:
    """A model's answers on held-out rows."""

    predicted: NDArray[Any]
    """Each row's class or number."""
    score: Callable[[Floats | None], float]
    """With the rows' own weights, or with those times the factors given. NaN where it is undefined."""
    decisions: Floats | None = None
    """Decisions x rows, as the criterion's `pooled_measure` takes them. Without them, small folds cannot be pooled."""


class SplitModel(ABC):
    """A model that is prepared once for a split, and then fitted to any subset of the design's columns."""

    @abstractmethod
    def trial(self, columns: Ints) -> Steps[Trial]:
        """Fit these columns on the training rows, and answer for the test rows. With none, it knows only the labels."""

    @abstractmethod
    def importances(self, columns: Ints) -> Steps[Floats | None]:
        """One for each of these columns, from the training rows alone, where the model can say."""
