"""What each chosen feature adds."""

from featsieve.types import Model


class StandIn(Model):
    """A left-out feature tried in place of a chosen one."""

    feature: str
    """The left-out feature, or feature group."""
    correlation: float | None = None
    """The size of its correlation with the chosen one: 1 for a copy."""
    score: float | None
    """J of the subset after the swap. Null where trying that would take too long."""
    recovered: float | None
    """The share of `loss` that the swap wins back: 1 is all of it. Null where nothing was lost or tried."""


class Contribution(Model):
    """What one chosen feature, or feature group, does for the subset."""

    feature: str
    """The chosen feature, or feature group."""
    loss: float | None
    """J of the subset less J without this feature: 0 or less means that it adds nothing. Null where it is the only
    feature, or that could not be measured. The result's `contributions_by` says how it was."""
    stand_ins: list[StandIn]
    """The left-out features that best take its place, best first, of those most correlated with it."""
