"""The parts of a spec that limit which subsets count and how much is spent on finding one."""

from typing import Annotated

from pydantic import Field, StrictInt

from featsieve.types import Model, must_be

FeatureReference = Annotated[StrictInt | str, must_be("a feature's name or index")]
Size = Annotated[int, Field(ge=1, le=10**9, strict=True)]
Price = Annotated[float, Field(ge=0, le=1e15)]


class SizeRange(Model):
    """The sizes that a subset may have. A feature group counts as one, and included features count."""

    min: Size | None = None
    """The fewest features: 1 by default."""
    max: Size | None = None
    """The most features: all by default."""


class FeatureCosts(Model):
    """What features cost to measure, and how much a subset may cost."""

    per_feature: dict[str, Price] = Field(default_factory=dict)
    """Costs by feature name. A feature group costs the sum of its features, unless it is named here itself."""
    default: Price = 0
    """The cost of a feature that is not named."""
    max_total: Price
    """The most that a subset may cost, included features counted."""


class Budget(Model):
    """Limits on the search, and on each validation fold's. A search that reaches one returns its best so far."""

    seconds: float | None = Field(None, gt=0, le=1e9)
    """How long to search. The answer then depends on the machine."""
    evaluations: int | None = Field(None, ge=1, le=10**18)
    """How many subsets to score, repeats included. The answer is the same on every run."""
