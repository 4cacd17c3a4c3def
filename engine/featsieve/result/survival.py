"""What a result says of survival times alone."""

from pydantic import Field

from featsieve.types import Model


class HazardRatio(Model):
    """How one chosen feature multiplies the hazard, in a Cox model of them all that is fitted to every row."""

    feature: str
    """The feature."""
    level: str | None = None
    """For text, the level that is compared with `reference`. `(missing)` stands for the empty cells of any feature,
    and `(other)` for the rare levels."""
    reference: str | None = None
    """For text, the commonest level."""
    per: float | None = None
    """For a number, the rise that `ratio` is for: its standard deviation, or the gap between its only two values."""
    ratio: float
    """Above 1, the event comes sooner."""
    interval: list[float] | None = Field(min_length=2, max_length=2)
    """A 95% confidence interval, which does not allow for the feature's having been chosen on these rows. Null where
    rows are grouped, copied or weighted."""


class RiskGroup(Model):
    """A third of the held-out rows, by the risk that the model gave them, and their Kaplan-Meier curve."""

    name: str
    """`low`, `middle` or `high`."""
    rows: int
    """How many rows it holds."""
    events: int
    """How many of them had the event."""
    times: list[float]
    """Where the curve steps, from 0 to the group's last time. At most 200 are given."""
    survival: list[float]
    """The share with no event, from each of those times on."""
