"""What differs between the kinds of target, so that no other code has to ask which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from numpy.typing import NDArray

from featsieve.targets.held_out import Details, Predictions
from featsieve.types import Floats, Ints

Task = Literal["classification", "regression", "survival"]
Labels = NDArray[Any]
"""One number for each row. What it stands for is the target's affair."""


@dataclass(frozen=True)
class Target(ABC):
    """What is to be predicted. It holds no rows: its methods take the labels of those in hand."""

    classes: tuple[str, ...] = ()
    """The classes' names, where the target has classes."""

    task: ClassVar[Task]
    noun: ClassVar[str]
    """What it holds, as in "cannot predict numbers"."""
    default_scoring: ClassVar[str]
    plain_model: ClassVar[str]
    """The criterion that scores held-out rows where the job's own has no model."""
    is_ranked: ClassVar[bool] = False
    """Whether a test of relevance may use its outputs' ranks, so that a long tail does not decide."""

    @property
    @abstractmethod
    def decision_count(self) -> int:
        """How many numbers a model answers for each row."""

    @property
    @abstractmethod
    def description(self) -> str:
        """A few words for a reader, such as "3 classes"."""

    @abstractmethod
    def strata(self, labels: Labels) -> Ints:
        """For each row a number from 0. Folds and samples keep the share of each."""

    @abstractmethod
    def as_outputs(self, labels: Labels) -> Floats:
        """Outputs x rows: the fewest numbers that a model fits, such as one indicator for two classes."""

    @abstractmethod
    def uninformed(self, labels: Labels, weights: Floats) -> Floats:
        """The `decision_count` answers of a model that has seen these labels and no feature: the baseline."""

    @abstractmethod
    def predicted(self, decisions: Floats) -> Labels:
        """Each row's prediction, from decisions x rows."""

    @abstractmethod
    def details(self, folds: Sequence[Predictions]) -> Details:
        """What a result says of the held-out predictions, beside their score."""

    def class_of(self, labels: Labels) -> Ints:
        """Each row's class, or 0 where the target has none: what is weighed alike, and what an F statistic compares."""
        return self.strata(labels)

    def in_units(self, labels: Labels) -> Labels:
        """Labels or predictions as the caller wrote the target, where a job works on another scale."""
        return labels

    def narrowed(self, labels: Labels) -> tuple[Self, Labels]:
        """The target of just these rows, and their labels under it."""
        return self, labels
