"""How a selection fares on rows that it never saw."""

from pydantic import Field

from featsieve.result.survival import RiskGroup
from featsieve.types import Model


class SizeScore(Model):
    """How the subsets of one size did on held-out rows."""

    size: int
    """The size, included features counted."""
    score: float
    """Their held-out score."""
    standard_error: float | None
    """Of that score. Null for a separate test set."""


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


class Gain(Model):
    """How much better the chosen features do than a rival, on the same held-out rows."""

    gain: float
    """Their score less the rival's."""
    interval: list[float] | None = Field(min_length=2, max_length=2)
    """A 95% confidence interval for `gain`, from paired differences. Null where the rows are too few."""
    clear: bool
    """Whether that interval lies above 0."""


class FoldResult(Model):
    """The selection repeated on one outer fold's training rows."""

    features: list[str]
    """The features chosen from the training rows."""
    model: str | None = None
    """The model that scored them."""
    score: float | None
    """Their score on the held-out rows. Null where those alone cannot be scored, and the folds are `pooled`."""
    all_features: float | None
    """The score of every feature on the held-out rows."""


class ValidationResult(Model):
    """How the selection fares on rows that it never saw."""

    score: float
    """The estimate of future performance: the score on held-out rows. Quote this, not J(S)."""
    interval: list[float] | None = Field(None, min_length=2, max_length=2)
    """A 95% confidence interval for `score`: its low end and its high end."""
    question: str | None = None
    """A sentence that says what `score` is an estimate for: new rows, new units, later periods, or both of those."""
    pooled: bool = False
    """Whether the folds were too small to be scored one by one, so that their predictions were scored together.
    Otherwise each score here is a mean over the folds."""
    std: float
    """The standard deviation of the folds' scores."""
    all_features: float | None
    """The held-out score with no selection. Null where that is too costly or cannot be scored."""
    simple_ranking: float | None = None
    """The held-out score of as many features ranked one by one, by their F statistic."""
    included_only: float | None = None
    """The held-out score of the features in `include` alone. Null where there are none."""
    beyond_included: Gain | None = None
    """What the other chosen features add to those."""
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
    labels: list[str] = Field(default_factory=list)
    """The classes, in the order of `confusion`. Like it and `recall`, empty where the target has none."""
    confusion: list[list[int]] = Field(default_factory=list)
    """Held-out rows counted by true class (rows) and predicted class (columns)."""
    recall: dict[str, float | None] = Field(default_factory=dict)
    """The share of each class's held-out rows that were recognised. Null for a class with none."""
    baseline: float | None
    """The score of always answering the largest class, or the mean target."""
    errors: Errors | None = None
    """For regression, the errors in the target's units."""
    risk_groups: list[RiskGroup] = Field(default_factory=list)
    """For survival, the held-out rows by their predicted risk, from low to high."""
