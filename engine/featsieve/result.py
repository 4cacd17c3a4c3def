"""What a search answers."""

from typing import Literal

from pydantic import Field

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


class StandIn(Model):
    """A left-out feature tried in place of a chosen one."""

    feature: str
    """The left-out feature, or feature group."""
    score: float
    """J of the subset after the swap."""
    recovered: float | None
    """The share of `loss` that the swap wins back: 1 is all of it. Null where nothing was lost."""


class Contribution(Model):
    """What one chosen feature, or feature group, does for the subset."""

    feature: str
    """The chosen feature, or feature group."""
    loss: float | None
    """J of the subset less J without this feature: 0 or less means that it adds nothing. Null where it is the only
    feature, or the rest cannot be scored."""
    stand_ins: list[StandIn]
    """The left-out features that best take its place, best first, of those most correlated with it."""


class FoldResult(Model):
    """The selection repeated on one outer fold's training rows."""

    features: list[str]
    """The features chosen from the training rows."""
    score: float
    """Their score on the held-out rows."""
    all_features: float | None
    """The score of every feature on the held-out rows."""


class ValidationResult(Model):
    """How the selection fares on rows that it never saw."""

    score: float
    """The estimate of future performance: the mean score on held-out rows. Quote this, not J(S)."""
    std: float
    """The standard deviation of the folds' scores."""
    all_features: float | None
    """The held-out score with no selection. Null where that is too costly or cannot be scored."""
    stability: float | None
    """Nogueira's index over the folds' subsets: 1 where all agree, near 0 where they agree as if by chance. Null for
    a separate test set, and where every fold keeps every feature."""
    frequency: dict[str, float]
    """The share of the folds that chose each feature, highest first. Features never chosen are left out."""
    classifier: str
    """The classifier that scored the held-out rows."""
    scoring: str
    """The measure that `score`, `all_features` and `baseline` are in."""
    folds: list[FoldResult]
    """Each outer fold, or the one test set."""
    labels: list[str]
    """The classes, in the order of `confusion`."""
    confusion: list[list[int]]
    """Held-out rows counted by true class (rows) and predicted class (columns)."""
    recall: dict[str, float | None]
    """The share of each class's held-out rows that were recognised. Null for a class with none."""
    baseline: float | None
    """The score of always answering the largest class."""


class Result(ScoredSubset):
    """The chosen subset, and the evidence for it."""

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
    """The `shrinkage` and `ridge` that a class-separation criterion used."""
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
    validation: ValidationResult | None = None
    """The score on held-out rows, where the spec asks for it."""
    warnings: list[str] = Field(default_factory=list)
    """What to know before relying on this result."""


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
