"""The evidence that a feature is real."""

from typing import Literal

from featsieve.types import Model


class FeatureTest(Model):
    """What `boruta` decided about one feature, or feature group."""

    feature: str
    """The feature, or feature group."""
    decision: Literal["confirmed", "tentative", "rejected"]
    """`tentative` where the rounds ran out before the test could tell."""
    hits: int
    """In how many rounds it was more important than every shuffled shadow."""
    rounds: int
    """How many rounds it took part in."""
