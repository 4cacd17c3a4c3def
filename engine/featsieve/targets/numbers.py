"""A target of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from featsieve.targets.base import Labels, Target
from featsieve.targets.held_out import Details, Predictions, error_details
from featsieve.targets.scales import Scale
from featsieve.types import Floats, Ints


@dataclass(frozen=True)
class Numbers(Target):
    """A row's label is its number, on the job's scale."""

    scale: Scale = field(default_factory=Scale)

    task = "regression"
    noun = "numbers"
    default_scoring = "r2"
    plain_model = "linear"
    is_ranked = True

    @property
    def decision_count(self) -> int:
        return 1

    @property
    def description(self) -> str:
        return "numbers to predict"

    def strata(self, labels: Labels) -> Ints:
        return np.zeros(len(labels), np.int64)

    def as_outputs(self, labels: Labels) -> Floats:
        return labels[None].astype(float)

    def uninformed(self, labels: Labels, weights: Floats) -> Floats:
        return np.array([np.average(labels, weights=weights)])

    def predicted(self, decisions: Floats) -> Labels:
        return np.asarray(decisions[0])

    def details(self, folds: Sequence[Predictions]) -> Details:
        return error_details(folds, self.in_units)

    def in_units(self, labels: Labels) -> Labels:
        return self.scale.in_units(labels)
