"""What runs where a spec does not say, and whether what it does say suits the table."""

from typing import TypeVar

from featsieve.criteria import CRITERIA
from featsieve.criteria.base import Criterion
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.classifier import is_uneven
from featsieve.criteria.cross_validated.scorings import SCORINGS
from featsieve.criteria.models.knn import Knn
from featsieve.criteria.models.linear import Linear
from featsieve.criteria.models.logistic import Logistic
from featsieve.criteria.models.trees import RandomForest
from featsieve.data.rows.folds import CrossValidation
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.searches.robust.search import Robust
from featsieve.spec import Spec, Validation
from featsieve.targets.scales import ScaleName

SomeSpec = TypeVar("SomeSpec", bound=Spec)


_NEIGHBOURS_UP_TO_ROWS = 25_000
_SAMPLED_ROWS = 20_000
_RAREST_SAMPLED = 300
_MOST_SAMPLED_ROWS = 100_000
_SAMPLED_ROWS_A_SECOND = 4000
"""Of a time budget, so that scoring the answer takes only a part of it."""


def with_defaults(spec: SomeSpec, info: TableInfo) -> SomeSpec:
    named, seconds = spec.model_fields_set, spec.budget.seconds if spec.budget else None
    criterion = spec.criterion if "criterion" in named else default_criterion(info, seconds)
    search = spec.search if named & {"criterion", "search"} else Robust()
    choose = spec.choose or ("search" if search.chooses else "best")
    return spec.model_copy(update={"criterion": criterion, "search": search, "choose": choose})


def target_scale_of(spec: Spec, info: TableInfo) -> ScaleName | None:
    """A caller who names a model gets scikit-learn's scores for the target as it is. A classifier needs classes."""
    if spec.target_scale or info.task != "regression":
        return spec.target_scale
    named: list[Criterion] = []
    if "criterion" in spec.model_fields_set:
        named.append(spec.criterion)
    if isinstance(spec.validation, Validation) and spec.validation.classifier:
        named.append(spec.validation.classifier)
    if info.as_classes and any(map(_needs_classes, named)):
        return "classes"
    if named:
        return "linear"
    return info.target_scale or "linear"


def _needs_classes(criterion: Criterion) -> bool:
    if "regression" not in criterion.tasks or getattr(criterion, "scoring", None) in SCORINGS["classification"]:
        return True
    return any(getattr(criterion, name, None) for name in ("positive_class", "cost_matrix", "class_weight"))


def default_criterion(info: TableInfo, seconds: float | None = None) -> CrossValidated:
    """A model that suits the table, to give J and the estimate of future performance."""
    features, cv = len(info.features), _sampling(info, seconds)
    tame = not any(each.outliers for each in info.features)
    if tame and info.classes and features > info.rows:
        return Logistic(cv=cv)
    if (
        tame
        and not info.classes
        and 10 * features > info.rows
        and all(each.kind != "categorical" for each in info.features)
    ):
        return Linear(alpha=0.1, cv=cv)
    even = tame and info.classes and not (is_uneven(info) or info.row_weight or info.nonzeros)
    if (
        even
        and 10 <= info.rows <= _NEIGHBOURS_UP_TO_ROWS
        and all(each.kind == "numeric" and not each.missing for each in info.features)
    ):
        return Knn()
    leaf, trees = 1 + min(info.rows // 1000, 4), 100 if info.rows < 1500 else 50
    return RandomForest(n_estimators=trees, min_samples_leaf=leaf, max_features="sqrt" if info.classes else 0.34, cv=cv)


def _sampling(info: TableInfo, seconds: float | None) -> CrossValidation:
    """On a tall table each fold takes a sample, large enough to hold some hundreds of the rarest class."""
    rarest = min((each.count for each in info.classes), default=info.rows)
    rows = min(max(_SAMPLED_ROWS, _RAREST_SAMPLED * info.rows // rarest), _MOST_SAMPLED_ROWS)
    if seconds:
        rows = min(rows, int(_SAMPLED_ROWS_A_SECOND * max(seconds, 1)))
    return CrossValidation(max_rows=rows) if 0.8 * info.rows > rows else CrossValidation()


def _serves(kind: Criterion | type[Criterion], info: TableInfo) -> bool:
    return info.task in kind.tasks and (kind.weighs_rows or not info.row_weight)


def criteria_serving(info: TableInfo) -> list[str]:
    return [name for name, kind in CRITERIA.items() if _serves(kind, info)]


def check_fit(criterion: Criterion, info: TableInfo, field: str) -> None:
    """Refuse a criterion that cannot serve this table's task or its weights, and name those that can."""
    if len(info.classes) == 1:
        raise SpecError(
            "dataset",
            f"its target has only one class, {info.classes[0].label!r}, and selection needs two or more; it can serve "
            "only as a test set",
        )
    if not _serves(criterion, info):
        others = ", ".join(criteria_serving(info))
        target = "numbers" if info.task == "regression" else "classes"
        fault = (
            f"cannot weigh rows by {info.row_weight!r}" if info.task in criterion.tasks else f"cannot predict {target}"
        )
        wrong_task = "" if info.task in criterion.tasks else f"; if the target is not {target}, set the table's `task`"
        raise SpecError(field, f"{criterion.name} {fault}; use one of {others}{wrong_task}")
