"""A target of classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from featsieve.targets.base import Labels, Target
from featsieve.targets.held_out import Details, Predictions, class_details
from featsieve.types import Floats, Ints


class Classes(Target):
    """A row's label is its place in `classes`."""

    task = "classification"
    noun = "classes"
    default_scoring = "accuracy"
    plain_model = "lda"

    @property
    def decision_count(self) -> int:
        return len(self.classes)

    @property
    def description(self) -> str:
        return "1 class" if len(self.classes) == 1 else f"{len(self.classes):,} classes"

    def strata(self, labels: Labels) -> Ints:
        return labels

    def as_outputs(self, labels: Labels) -> Floats:
        # With two classes, the second's indicator implies the first's.
        first = 1 if len(self.classes) == 2 else 0
        indicators: Floats = (labels == np.arange(first, len(self.classes))[:, None]).astype(float)
        return indicators

    def uninformed(self, labels: Labels, weights: Floats) -> Floats:
        return np.asarray(np.bincount(labels, weights, len(self.classes)) / weights.sum())

    def predicted(self, decisions: Floats) -> Labels:
        return np.asarray(decisions.argmax(axis=0))

    def details(self, folds: Sequence[Predictions]) -> Details:
        return class_details(self.classes, folds)

    def narrowed(self, labels: Labels) -> tuple[Self, Labels]:
        present = np.bincount(labels, minlength=len(self.classes)) > 0
        if present.all():
            return self, labels
        classes = tuple(self.classes[label] for label in np.flatnonzero(present))
        renumbered = present.cumsum() - 1
        return replace(self, classes=classes), renumbered[labels]
