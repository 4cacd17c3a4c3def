"""What runs where a spec does not say, and whether what it does say suits the table."""

from typing import TypeVar

from featsieve.criteria import CRITERIA
from featsieve.criteria.base import Criterion, Shape
from featsieve.criteria.best_model import BestModel
from featsieve.criteria.cross_validated.scorings import SCORINGS
from featsieve.criteria.models.knn import Knn
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.searches.base import SearchStrategy
from featsieve.searches.given import Given
from featsieve.searches.robust.search import Robust
from featsieve.spec import Spec, Validation
from featsieve.targets.scales import ScaleName

SomeSpec = TypeVar("SomeSpec", bound=Spec)


_SAMPLED_ROWS = 20_000
_RAREST_SAMPLED = 300
_MOST_SAMPLED_ROWS = 100_000
"""On a tall table each fold takes a sample, large enough to hold some hundreds of the rarest class."""
_SAMPLED_CELLS_A_FEATURE = 300_000
_FEWEST_SAMPLED_ROWS = 2000
"""Text can give each feature a column for every class, and the sample then shrinks to make room for them."""
_SAMPLED_ROWS_A_SECOND = 4000
"""Of a time budget, so that scoring the answer takes only a part of it."""


def with_defaults(spec: SomeSpec, info: TableInfo) -> SomeSpec:
    """A copy that names its search and how it chooses, and whose criterion is resolved."""
    criterion: Criterion = spec.criterion
    search = spec.search
    if isinstance(criterion, BestModel) and "search" not in spec.model_fields_set:
        search = Robust()
    check_fit(criterion, info, "criterion")
    if isinstance(criterion, BestModel) and not criterion.models:
        seconds = spec.budget.seconds if spec.budget else None
        criterion = _with_usual_models(criterion, search, info, seconds)
    choose = spec.choose or search.usual_choice(spec.tolerance)
    return spec.model_copy(update={"criterion": criterion.resolve(info), "search": search, "choose": choose})


def _with_usual_models(
    criterion: BestModel, search: SearchStrategy, info: TableInfo, seconds: float | None
) -> BestModel:
    if criterion.cv.max_rows is None and criterion.cv.kind != "leave_one_out":
        cv = criterion.cv.model_copy(update={"max_rows": _sampled_rows(info, seconds)})
        criterion = criterion.model_copy(update={"cv": cv})
    criterion = criterion.resolve(info)
    if not search.chooses and not isinstance(search, Given):
        # A search for the highest J scores thousands of subsets, which only the quick models can afford.
        criterion.models = [criterion.models[0], *(model for model in criterion.models if isinstance(model, Knn))]
    return criterion


def _sampled_rows(info: TableInfo, seconds: float | None) -> int | None:
    rarest = min((each.count for each in info.classes), default=info.rows)
    rows = min(max(_SAMPLED_ROWS, _RAREST_SAMPLED * info.rows // rarest), _MOST_SAMPLED_ROWS)
    feature_columns = Shape.of(info).columns / len(info.features)
    rows = min(rows, max(int(_SAMPLED_CELLS_A_FEATURE / feature_columns), _FEWEST_SAMPLED_ROWS))
    if seconds:
        rows = min(rows, int(_SAMPLED_ROWS_A_SECOND * max(seconds, 1)))
    return rows if 0.8 * info.rows > rows else None


def target_scale_of(spec: Spec, info: TableInfo) -> ScaleName | None:
    """A caller who names a model gets scikit-learn's scores for the target as it is. A classifier needs classes."""
    if spec.target_scale or info.task != "regression":
        return spec.target_scale
    named: list[Criterion] = []
    if not isinstance(spec.criterion, BestModel):
        named.append(spec.criterion)
    if isinstance(spec.validation, Validation) and spec.validation.classifier:
        named.append(spec.validation.classifier)
    if info.as_classes and any(map(_needs_classes, [spec.criterion, *named])):
        return "classes"
    if named:
        return "linear"
    return info.target_scale or "linear"


def _needs_classes(criterion: Criterion) -> bool:
    if "regression" not in criterion.tasks or getattr(criterion, "scoring", None) in SCORINGS["classification"]:
        return True
    return any(getattr(criterion, name, None) for name in ("positive_class", "cost_matrix", "class_weight"))


def _serves(kind: Criterion | type[Criterion], info: TableInfo) -> bool:
    return info.task in kind.tasks and (kind.weighs_rows or not info.row_weight)


def criteria_serving(info: TableInfo) -> list[str]:
    """The names of those that suit the table's task and weights."""
    return [name for name, kind in CRITERIA.items() if _serves(kind, info)]


def check_fit(criterion: Criterion, info: TableInfo, field: str) -> None:
    """Refuse a criterion that cannot serve this table's task or its weights, and name those that can."""
    if len(info.classes) == 1:
        raise SpecError(
            "dataset",
            f"its target has only one class, {info.classes[0].label!r}, and selection needs two or more; it can serve "
            "only as a test set",
        )
    if _serves(criterion, info):
        return
    others = ", ".join(criteria_serving(info))
    if info.task in criterion.tasks:
        raise SpecError(field, f"{criterion.name} cannot weigh rows by {info.row_weight!r}; use one of {others}")
    target = info.target_kind.noun
    raise SpecError(
        field,
        f"{criterion.name} cannot predict {target}; use one of {others}; if the target is not {target}, set the "
        "table's `task`",
    )
