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


class SizeScore(Model):
    """How the subsets of one size did on held-out rows."""

    size: int
    """The size, included features counted."""
    score: float
    """The mean over the folds."""
    standard_error: float | None
    """Of that mean. Null for a separate test set."""


class Errors(Model):
    """How far the predictions of a numeric target were out on held-out rows, in the target's own units."""

    root_mean_squared: float
    """The root of the mean squared error."""
    mean_absolute: float
    """The mean absolute error."""
    true: list[float]
    """The targets of up to 500 of the held-out rows."""
    predicted: list[float]
    """The predictions for the same rows."""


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
    interval: list[float] | None = Field(None, min_length=2, max_length=2)
    """A 95% confidence interval for `score`: its low end and its high end. Null where the rows are too few."""
    std: float
    """The standard deviation of the folds' scores."""
    all_features: float | None
    """The held-out score with no selection. Null where that is too costly or cannot be scored."""
    simple_ranking: float | None = None
    """The held-out score of as many features ranked one by one, by their F statistic."""
    by_size: list[SizeScore] = Field(default_factory=list)
    """The held-out score of what the search would choose at several sizes, where it tried several."""
    rows: int | None = None
    """How many rows were held out, over one round of the folds or in the test set."""
    shared_rows: int = 0
    """How many of a test set's rows were left out of the score, for being copies of training rows."""
    stability: float | None
    """Nogueira's index over the folds' subsets: 1 where all agree, near 0 where they agree as if by chance. Null for
    a separate test set, and where every fold keeps every feature."""
    frequency: dict[str, float]
    """The share of the folds that chose each feature, highest first. Features never chosen are left out."""
    classifier: str
    """The model that scored the held-out rows."""
    scoring: str
    """The measure that `score`, `all_features` and `baseline` are in."""
    folds: list[FoldResult]
    """Each outer fold, or the one test set."""
    labels: list[str]
    """The classes, in the order of `confusion`. Like it and `recall`, empty for regression."""
    confusion: list[list[int]]
    """Held-out rows counted by true class (rows) and predicted class (columns)."""
    recall: dict[str, float | None]
    """The share of each class's held-out rows that were recognised. Null for a class with none."""
    baseline: float | None
    """The score of always answering the largest class, or the mean target."""
    errors: Errors | None = None
    """For regression, the errors in the target's units."""


class Result(ScoredSubset):
    """The chosen subset, and the evidence for it."""

    validation: ValidationResult | None = None
    """The score on held-out rows, where the spec asks for it."""
    warnings: list[str] = Field(default_factory=list)
    """What to know before relying on this result."""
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
