"""The chosen subset, and a job's progress towards it."""

from typing import Literal

from pydantic import Field

from featsieve.findings import WithFindings
from featsieve.result.contributions import Contribution
from featsieve.result.survival import HazardRatio
from featsieve.result.tests import FeatureTest
from featsieve.result.validation import ValidationResult
from featsieve.targets.scales import ScaleName
from featsieve.types import Json, Model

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
    cost: float | None = None
    """What its features cost together, where the spec has `feature_costs`."""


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


class WithoutSuspects(ScoredSubset):
    """The answer to the same job with the columns left out that may give the target away."""

    suspects: list[str]
    """The columns that were left out: those of the findings `leak` and `possible_leak`."""
    model: Json | None = None
    """As the result's."""
    validation: ValidationResult | None = None
    """Its score on held-out rows."""


class IncumbentResult(Model):
    """How the features in use compare with the subset that the search found."""

    decision: Literal["kept", "replaced_by_better", "replaced_by_smaller"]
    """Whether the incumbent is still the answer, and if not, why."""
    score: float | None
    """The incumbent's held-out score. Null where there is no estimate."""
    gain: float | None
    """The new subset's held-out score less that, on the same rows."""
    margin: float | None
    """How far chance can move `gain`, at 95% confidence."""
    challenger: list[str]
    """The subset that the search found."""
    added: list[str]
    """The answer's features that the incumbent lacks."""
    removed: list[str]
    """The incumbent's features that the answer lacks."""


class Result(ScoredSubset, WithFindings):
    """The chosen subset, and the evidence for it."""

    validation: ValidationResult | None = None
    """The score on held-out rows, where the spec asks for it."""
    without_suspects: WithoutSuspects | None = None
    """Where the answer holds a column that may be a leak: the answer, and its estimate, without such columns."""
    incumbent: IncumbentResult | None = None
    """Where the spec names an `incumbent`: whether it stayed, and what came and went."""
    ranking: list[str] = Field(default_factory=list)
    """The features, or feature groups, in the order in which they enter. The chosen ones lead. Empty for a search that
    makes no ranking."""
    model: Json | None = None
    """The model that `score` is true for, as a `criterion` that can be posted. Null where the criterion has none."""
    target_scale: ScaleName | None = None
    """The scale that J and the held-out scores are on. `validation.errors` are in the target's own units."""
    all_features_score: float | None = None
    """J of every feature that the job may use. Null where that would cost more than the search, or cannot be scored."""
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
    """What each chosen feature adds, and what could stand in for it. Empty where the job was cancelled."""
    contributions_by: Literal["refitting", "shuffling"] | None = None
    """How each `loss` was measured: by fitting the model again without the feature or, where that would take too long,
    by shuffling the feature in held-out rows. Null where none was."""
    tests: list[FeatureTest] = Field(default_factory=list)
    """For `boruta`, its decision on each feature: the confirmed first."""
    hazard_ratios: list[HazardRatio] = Field(default_factory=list)
    """For survival, how each chosen feature multiplies the hazard."""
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
