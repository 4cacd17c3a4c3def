"""What runs where a spec does not say, and whether what it does say suits the table."""

from typing import TypeVar

from featsieve.criteria import CRITERIA
from featsieve.criteria.base import Criterion
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.spec import Spec

SomeSpec = TypeVar("SomeSpec", bound=Spec)


def with_defaults(spec: SomeSpec, info: TableInfo) -> SomeSpec:
    return spec.model_copy(update={"choose": spec.choose or ("search" if spec.search.chooses else "best")})


def check_fit(criterion: Criterion, info: TableInfo, field: str) -> None:
    """Refuse a criterion that cannot serve this table's task or its weights, and name those that can."""
    if len(info.classes) == 1:
        raise SpecError(
            "dataset",
            f"its target has only one class, {info.classes[0].label!r}, and selection needs two or more; it can serve "
            "only as a test set",
        )

    def serves(kind: Criterion | type[Criterion]) -> bool:
        return info.task in kind.tasks and (kind.weighs_rows or not info.row_weight)

    if not serves(criterion):
        others = ", ".join(name for name, kind in CRITERIA.items() if serves(kind))
        target = "numbers" if info.task == "regression" else "classes"
        fault = (
            f"cannot weigh rows by {info.row_weight!r}" if info.task in criterion.tasks else f"cannot predict {target}"
        )
        wrong_task = "" if info.task in criterion.tasks else f"; if the target is not {target}, set the table's `task`"
        raise SpecError(field, f"{criterion.name} {fault}; use one of {others}{wrong_task}")
