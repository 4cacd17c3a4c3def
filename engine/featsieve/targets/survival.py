"""A target of times until an event, some of which are censored."""

import numpy as np

from featsieve.targets.base import Labels, Target
from featsieve.types import Bools, Floats, Ints

_INSTANT = float(np.finfo(float).tiny)
"""What a time of 0 is kept as, since a zero would lose its sign."""


class Survival(Target):
    """A row's label is its time, negated where it was censored. A model answers with a risk: higher is sooner."""

    task = "survival"
    noun = "survival times"
    default_scoring = "concordance"
    plain_model = "cox"

    @staticmethod
    def labels_of(times: Floats, events: Bools) -> Labels:
        """From times that are not negative, and whether each ended in an event."""
        return np.where(events, 1.0, -1.0) * np.maximum(times, _INSTANT)

    @staticmethod
    def times(labels: Labels) -> Floats:
        times = np.abs(labels)
        return np.where(times == _INSTANT, 0.0, times)

    @staticmethod
    def events(labels: Labels) -> Bools:
        return labels > 0

    @property
    def decision_count(self) -> int:
        return 1

    @property
    def description(self) -> str:
        return "survival times"

    def strata(self, labels: Labels) -> Ints:
        return self.events(labels).astype(np.int64)

    def class_of(self, labels: Labels) -> Ints:
        return np.zeros(len(labels), np.int64)

    def as_outputs(self, labels: Labels) -> Floats:
        """The martingale residuals of the model with no feature: each row's events, less those expected by its time.

        A column's product with them is its Cox score statistic (Therneau, Grambsch and Fleming, 1990).
        """
        events = self.events(labels)
        _, places, leaving = np.unique(np.abs(labels), return_inverse=True, return_counts=True)
        at_risk = leaving[::-1].cumsum()[::-1]
        cumulative_hazard = (np.bincount(places, events) / at_risk).cumsum()
        return np.asarray(events - cumulative_hazard[places])[None]

    def uninformed(self, labels: Labels, weights: Floats) -> Floats:
        return np.zeros(1)

    def predicted(self, decisions: Floats) -> Labels:
        return np.asarray(decisions[0])
