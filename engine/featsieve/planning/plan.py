"""Checks a spec against a table, fills in its defaults and estimates its cost. Loads no kernel."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from featsieve.constraints import Budget, SizeRange
from featsieve.criteria.base import Shape
from featsieve.criteria.cross_validated.base import Classifier
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.planning.space_builder import build_space
from featsieve.planning.validation import outer_folds, resolve_validation
from featsieve.searches.auto import Auto
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.searches.given import Given
from featsieve.spec import Spec
from featsieve.types import Model

DEFAULT_MEMORY_LIMIT = 2 << 30
FOLD_EFFORT_SHARE = 0.2
_PROCESS_BYTES = 300 << 20
_START_SECONDS = 0.003
_DAY = 86_400

SomeSpec = TypeVar("SomeSpec", bound=Spec)


class Estimate(Model):
    """What a job should take, by a model of one core of a current server. For `auto` it is the most."""

    evaluations: int
    """How many subsets the search will score. Validation folds are not counted."""
    seconds: float
    """How long one worker will need, validation included."""
    memory_bytes: int
    """The most memory that a worker will need."""


@dataclass(frozen=True)
class Plan(Generic[SomeSpec]):
    spec: SomeSpec
    estimate: Estimate


def problem_of(spec: Spec, info: TableInfo) -> SearchProblem:
    return SearchProblem(info, build_space(spec, info), spec.criterion, Shape.of(info), spec.budget or Budget())


def in_fold(problem: SearchProblem, rows: int) -> SearchProblem:
    """The same problem on a validation fold's training rows."""
    return replace(problem, shape=replace(problem.shape, rows=rows), effort_share=FOLD_EFFORT_SHARE)


def effort_of(spec: Spec, problem: SearchProblem) -> Effort:
    stages = spec.search.stages(problem)
    effort = Effort.of([stage.effort for stage in stages]).within(problem.budget.evaluations, problem.budget.seconds)
    preparing = problem.shape.table_bytes * (8e-9 if isinstance(spec.criterion, Classifier) else 2e-9)
    return effort._replace(seconds=effort.seconds + preparing + _START_SECONDS)


def plan(
    spec: SomeSpec,
    info: TableInfo,
    test_info: TableInfo | None = None,
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
    refuse_hopeless: bool = True,
) -> Plan[SomeSpec]:
    spec = spec.model_copy(update={"criterion": spec.criterion.resolve(info)})
    problem = problem_of(spec, info)
    spec.search = spec.search.resolve(problem)
    _check_choice(spec)
    if not isinstance(spec.size, int):
        space = problem.space
        spec.size = SizeRange(min=space.low + space.included, max=space.high + space.included)
    spec.validation = resolve_validation(spec, info, test_info, by_default=isinstance(spec.search, Auto))

    effort = effort_of(spec, problem)
    if refuse_hopeless and isinstance(spec.search, Exhaustive) and effort.seconds > _DAY and not _budgeted(spec):
        raise SpecError("search", _hopeless(effort, spec))
    memory = _PROCESS_BYTES + problem.cost(min(effort.largest, problem.space.count)).memory
    if memory > memory_limit:
        raise SpecError(
            "search",
            f"{spec.search.name} would score subsets of up to {effort.largest + problem.space.included:,} features, "
            f"for which {spec.criterion.name} needs about {memory / 2**20:,.0f} MB on this table, and the limit is "
            f"{memory_limit / 2**20:,.0f} MB; use a forward search with a smaller `size`, or a smaller table",
        )
    seconds = effort.seconds
    if folds := outer_folds(spec):
        rows = info.rows - info.rows // (folds[0].folds or 2)
        seconds += sum(each.folds or 0 for each in folds) * effort_of(spec, in_fold(problem, rows)).seconds
    evaluations = min(round(effort.evaluations), int(1e300))
    return Plan(spec, Estimate(evaluations=evaluations, seconds=min(seconds, 1e300), memory_bytes=int(memory)))


def _budgeted(spec: Spec) -> bool:
    return bool(spec.budget and (spec.budget.seconds or spec.budget.evaluations))


def _check_choice(spec: Spec) -> None:
    criterion = spec.criterion
    unbounded = spec.size in (None, SizeRange()) and spec.feature_costs is None
    if criterion.monotone and unbounded and not isinstance(spec.search, Given):
        raise SpecError(
            "size",
            f"{criterion.name} never falls as features are added, so its best subset is all of them; give `size` or "
            "`feature_costs`, or use a classifier such as knn",
        )
    has_folds = isinstance(criterion, Classifier) and criterion.cv.kind != "leave_one_out"
    if spec.choose == "one_standard_error" and not has_folds:
        raise SpecError(
            "choose",
            "one_standard_error needs a score for each fold, which only a classifier with a `cv` other than "
            "leave_one_out has; use best",
        )


def _hopeless(effort: Effort, spec: Spec) -> str:
    days = effort.seconds / _DAY
    time = f"{days:.3g} days" if days < 730 else f"{days / 365:.3g} years"
    count = f"{effort.evaluations:,.0f}" if effort.evaluations < 1e13 else f"{effort.evaluations:.3g}"
    proof = "branch_and_bound, which may still prove the optimum, " if spec.criterion.monotone else ""
    return (
        f"exhaustive would score {count} subsets, which would take one worker about {time}; use {proof}auto, sffs or "
        "genetic, ask for a smaller `size`, or give a `budget`"
    )
