"""What a caller asks for."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool

from featsieve.constraints import Budget, FeatureCosts, FeatureReference, Size, SizeRange
from featsieve.criteria import AnyCriterion, AnyModel
from featsieve.criteria.best_model import BestModel
from featsieve.data.rows.folds import FoldCount
from featsieve.searches import AnySearch
from featsieve.searches.auto import Auto
from featsieve.targets.scales import ScaleName
from featsieve.types import Model, Seed, by_name, must_be

MAX_TOP = 1000


def _object_as(kind: type[Model]) -> BeforeValidator:
    """Reads an object first, so that its faults are named by field and not by member of a union."""
    return BeforeValidator(lambda value, outer: kind.from_nested(value, outer) if isinstance(value, dict) else value)


CriterionChoice = Annotated[AnyCriterion, Field(discriminator="name"), by_name(AnyCriterion, "knn")]
ClassifierChoice = Annotated[AnyModel | BestModel, Field(discriminator="name"), by_name(AnyModel | BestModel, "lda")]
SearchChoice = Annotated[AnySearch, Field(discriminator="name"), by_name(AnySearch, "auto")]


class Validation(Model):
    """How to estimate performance on rows that the selection never saw."""

    folds: FoldCount | None = None
    """How many outer folds to repeat the whole selection in: 5 by default. They are stratified, or by group or in time
    order where the criterion's `cv` is."""
    repeats: int | None = Field(None, ge=1, le=20)
    """How many times to do so, shuffled anew. By default once; but three times where the table has under 500 rows,
    `folds` is not given and the search is quick."""
    nested: bool | None = None
    """Whether each fold repeats the whole selection. If not, the folds are the search's own, and each takes its size
    and model from the others' curves. That is several times quicker, and the default on large tables."""
    dataset: str | None = Field(None, min_length=1, max_length=200)
    """The id of a separate test set with the same features, in place of folds."""
    classifier: ClassifierChoice | None = None
    """What scores the held-out rows: by default the criterion's model, or else `lda`, or for numbers `linear`."""


SizeChoice = Annotated[Size | SizeRange | None, must_be("a whole number from 1, or {min, max}"), _object_as(SizeRange)]
ValidationChoice = Annotated[
    StrictBool | Validation | None, must_be("true, false or an object"), _object_as(Validation)
]


class Spec(Model):
    """A search for a subset of a table's features."""

    criterion: CriterionChoice = Field(default_factory=BestModel)
    """What J(S) means: a name, or an object with `name` and settings. By default `auto`, under which held-out
    rows choose the model."""
    search: SearchChoice = Field(default_factory=Auto)
    """How to look for the subset: a name, or an object with `name` and settings. By default `robust`, which looks for
    features that hold up on new rows; or, where a criterion is named, `auto`, which looks for its highest J."""
    target_scale: ScaleName | None = None
    """The scale on which a numeric target is selected and scored: `linear`; `trimmed`, on which wild values count as
    the median; `log`; `scaled`, for huge numbers; or `classes`, for counts.
    By default the dataset's, or `linear` where a criterion is named."""
    size: SizeChoice = None
    """How many features to choose: a number or a range. Included features count. By default, any number."""
    tolerance: float | None = Field(None, ge=0, le=1e300)
    """How much held-out score to give up for a smaller subset, against the best size and in the scoring's units. By
    default nothing that matters: about 0.005 of AUC or R squared."""
    incumbent: list[FeatureReference] = Field(default_factory=list)
    """The features in use today. They stay the answer unless the new subset is better on held-out rows, or as good and
    clearly smaller."""
    include: list[FeatureReference] = Field(default_factory=list)
    """Features or feature groups that every subset has, by name or index. Others count for what they add to them."""
    exclude: list[FeatureReference] = Field(default_factory=list)
    """Features or feature groups that no subset has, by name or index."""
    feature_groups: dict[str, list[FeatureReference]] = Field(default_factory=dict)
    """Named sets of features that are chosen or left out together, each counting as one towards `size`."""
    feature_costs: FeatureCosts | None = None
    """A limit on what the chosen features may cost together."""
    choose: Literal["best", "one_standard_error", "bic", "aic", "search"] | None = None
    """Which of the subsets that were found is the answer. `best` is the highest J, and the usual default.
    `one_standard_error` is the smallest within one standard error of that, over its folds. `bic` and `aic` are for
    `least_squares`. `search` is the search's own choice, and the default for `robust`,
    `recursive_elimination` and the searches that test."""
    top: int = Field(1, ge=1, le=MAX_TOP)
    """How many of the best subsets to list."""
    seed: Seed = 0
    """Seeds the search. It does not change the folds, and so not J."""
    budget: Budget | None = None
    """When to stop. `auto` also takes it as the effort to spend."""
    validation: ValidationChoice = None
    """`true` or an object estimates future performance, which J does not. It is on by default under `robust` and
    `auto`, where the criterion is a model's score."""

    @property
    def test_dataset(self) -> str | None:
        return self.validation.dataset if isinstance(self.validation, Validation) else None
