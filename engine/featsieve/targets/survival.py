"""A target of times until an event, some of which are censored."""

from collections.abc import Sequence

import numpy as np

from featsieve.result.survival import RiskGroup
from featsieve.targets.base import Labels, Target
from featsieve.targets.held_out import Details, Predictions, first_round
from featsieve.types import Bools, Floats, Ints

_INSTANT = float(np.finfo(float).tiny)
"""What a time of 0 is kept as, since a zero would lose its sign."""
_RISK_GROUPS = ("low", "middle", "high")
_MOST_STEPS = 200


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

    def details(self, folds: Sequence[Predictions]) -> Details:
        folds = first_round(folds)
        labels = np.concatenate([fold.truth for fold in folds])
        weights = np.concatenate([fold.weights for fold in folds])
        # Each fold has a model of its own, so risks can be compared only within it.
        thirds = np.concatenate([_thirds(fold.predicted) for fold in folds])
        members = {name: (thirds == third) & (weights > 0) for third, name in enumerate(_RISK_GROUPS)}
        groups = [_risk_group(name, labels[rows], weights[rows]) for name, rows in members.items() if rows.any()]
        return Details(risk_groups=groups)


def _thirds(risks: Floats) -> Ints:
    """Rows of equal risk stay together, in the third that holds the middle one of them."""
    _, places, counts = np.unique(risks, return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(risks)
    return np.asarray(len(_RISK_GROUPS) * middles[places], np.int64)


def _risk_group(name: str, labels: Labels, weights: Floats) -> RiskGroup:
    """With Kaplan and Meier's estimate (1958)."""
    events = Survival.events(labels)
    times, places = np.unique(Survival.times(labels), return_inverse=True)
    ended = np.bincount(places, np.where(events, weights, 0.0))
    at_risk = np.bincount(places, weights)[::-1].cumsum()[::-1]
    survival = (1 - ended / at_risk).cumprod()
    steps = np.union1d(np.flatnonzero(ended), len(times) - 1)
    shown = steps[np.linspace(len(steps) - 1, 0, min(len(steps), _MOST_STEPS - 1)).round().astype(int)[::-1]]
    return RiskGroup(
        name=name,
        rows=len(labels),
        events=int(events.sum()),
        times=[0.0, *times[shown]],
        survival=[1.0, *survival[shown]],
    )
