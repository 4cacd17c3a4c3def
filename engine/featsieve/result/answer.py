"""The chosen subset, and a job's progress towards it."""

from typing import Literal

from pydantic import Field

from featsieve.findings import WithFindings
from featsieve.result.contributions import Contribution
from featsieve.result.tests import FeatureTest
from featsieve.result.validation import ValidationResult
from featsieve.types import Model

Guarantee = Literal["optimal", "heuristic", "truncated"]


class ScoredSubset(Model):
    """A subset of the features and its J."""

    features: list[str]
    """The features' names, in the order of `indices`."""
    indices: list[int]
    """The features' places in the dataset, ascending, from 0."""
    score: float
    """J(S): the criterion's score of this subset. The search maximised it, so it flatters the subset. It is not an
    estimate of future accuracy; `validation.score` is."""


class Improvement(Model):
    """A moment at which the best J rose."""

    evaluations: int
    """How many subsets had been scored."""
    seconds: float
    """How long the search had run."""
    score: float
    """The new best J."""
    on_the_way: bool = False
    """True while a sequential search has yet to reach a size that was asked for. J is then that of its latest size."""


class Result(WithFindings, ScoredSubset):
    """The chosen subset, and the evidence for it."""

    validation: ValidationResult | None = None
    """The score on held-out rows, where the spec asks for it."""
    all_features_score: float | None = None
    """J of every feature. Null where that would cost more than the search, or cannot be scored."""
    guarantee: Guarantee
    """`optimal`: proved. `heuristic`: the search ran to its end. `truncated`: a budget or a cancel stopped it."""
    evaluations: int
    """How many subsets the search scored, repeats included."""
    seconds: float
    """How long the search ran, not counting the wait in the queue or the validation."""
    searches: list[str] = Field(default_factory=list)
    """The searches that ran, in order. Of interest under `auto`."""
    regularisation: dict[str, float] = Field(default_factory=dict)
    """The `shrinkage` and `ridge` that a class-separation criterion or `least_squares` used."""
    by_size: list[ScoredSubset]
    """The best subset seen at each size, smallest first. A proof lists only the sizes asked for; other searches also
    list the sizes that they passed through."""
    top: list[ScoredSubset]
    """The best subsets seen that meet every constraint, best first."""
    history: list[Improvement] = Field(default_factory=list)
    """How the best J rose."""
    contributions: list[Contribution] = Field(default_factory=list)
    """What each chosen feature adds, and what could stand in for it. Empty where the job was cancelled, or where
    finding out would cost more than the search."""
    tests: list[FeatureTest] = Field(default_factory=list)
    """For `boruta`, its decision on each feature: the confirmed first."""
    compiled: bool = True
    """False where the criterion was a Python estimator that ran as it is, and not one of the compiled models."""


class Progress(Model):
    """How far a job has come."""

    fraction: float = 0.0
    """The share of the work that is done, from 0 to 1."""
    evaluations: int = 0
    """How many subsets the search has scored."""
    best: ScoredSubset | None = None
    """The best subset so far. Until the search reaches a size that was asked for, it is made from the nearest."""

    @staticmethod
    def of_finished(result: Result) -> "Progress":
        best = ScoredSubset(features=result.features, indices=result.indices, score=result.score)
        return Progress(fraction=1, evaluations=result.evaluations, best=best)
