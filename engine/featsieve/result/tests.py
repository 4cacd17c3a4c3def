"""The evidence that a feature is real."""

from typing import Literal

from featsieve.types import Model

Decision = Literal["confirmed", "tentative", "rejected"]


class FeatureTest(Model):
    """What `stability_selection` or `boruta` decided about one feature, or feature group."""

    feature: str
    """The feature, or feature group."""
    decision: Decision
    """`tentative` where the rounds or the budget ran out before the test could tell."""
    hits: int
    """How often it was chosen: the half samples that chose it, or the rounds in which it beat every shadow."""
    rounds: int
    """How many half samples or rounds it took part in."""
    q_value: float | None = None
    """For `stability_selection`: the least `fdr` at which it is confirmed."""
