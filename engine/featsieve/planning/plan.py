"""Checks a spec against a table, fills in its defaults and estimates its cost. Loads no kernel."""

from dataclasses import dataclass, replace
from typing import Generic

from featsieve.constraints import Budget, SizeRange
from featsieve.criteria.base import Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.gaussian.least_squares import LeastSquares
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.planning.defaults import SomeSpec, check_fit, target_scale_of, with_defaults
from featsieve.planning.estimates import checkpoint_bytes, effort_of, fold_seconds, job_bytes, job_seconds, stored_bytes
from featsieve.planning.space_builder import build_space
from featsieve.planning.validation import resolve_validation
from featsieve.searches.complete.branch_and_bound import BranchAndBound
from featsieve.searches.given import Given
from featsieve.searches.stochastic.base import Evolving
from featsieve.spec import Spec
from featsieve.types import Model

DEFAULT_MEMORY_LIMIT = 2 << 30
_DAY = 86_400
_ONE_EVALUATION_SECONDS = 1.0
"""Any budget is allowed this much for the one evaluation that its answer needs."""
CHECKPOINT_BYTES = 2_000_000
"""Saved at the end of each of the longest slices, this is 48 MB a minute."""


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
    # Each fit of a caller's own estimator is dear, so one who asks for just a search gets just that.
    extras = spec.criterion.compiled or bool(spec.validation) or spec.search.validated_by_default
    space, budget, shape = build_space(spec, info), spec.budget or Budget(), Shape.of(info)
    if spec.choose == "search" and isinstance(spec.criterion, CrossValidated):
        shape = replace(shape, few_subsets=True)
    return SearchProblem(info, space, spec.criterion, shape, budget, choose=spec.choose or "best", wants_extras=extras)


def plan(
    spec: SomeSpec,
    info: TableInfo,
    test_info: TableInfo | None = None,
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
    refuse_hopeless: bool = True,
) -> Plan[SomeSpec]:
    scale = target_scale_of(spec, info)
    info = info.on_scale(scale)
    spec = with_defaults(spec, info)
    spec.target_scale = scale
    check_fit(spec.criterion, info, "criterion")
    spec.criterion = spec.criterion.resolve(info)
    problem = problem_of(spec, info)
    spec.search = spec.search.resolve(problem)
    _check_choice(spec)
    if not isinstance(spec.size, int):
        space = problem.space
        open_below = spec.search.may_choose_nothing and not space.least_is_given
        spec.size = SizeRange(min=None if open_below else space.low + space.included, max=space.high + space.included)
    spec.validation = resolve_validation(spec, info, test_info, lambda planned: fold_seconds(planned, problem))

    effort, seconds = effort_of(spec, problem), job_seconds(spec, problem)
    memory = job_bytes(spec, problem, stored_bytes(test_info) if test_info and spec.test_dataset else 0)
    _check_checkpoint(spec, problem)
    _check_memory(spec, problem, effort, memory, memory_limit)
    if refuse_hopeless:
        _check_time(spec, problem, effort, seconds)
    evaluations = min(round(effort.evaluations), problem.budget.evaluations or int(1e300))
    return Plan(spec, Estimate(evaluations=evaluations, seconds=min(seconds, 1e300), memory_bytes=int(memory)))


def _check_choice(spec: Spec) -> None:
    criterion, informed = spec.criterion, spec.choose in ("bic", "aic")
    unbounded = spec.size in (None, SizeRange()) and spec.feature_costs is None
    if criterion.monotone and unbounded and spec.choose == "best" and not isinstance(spec.search, Given):
        instead = "or use a classifier such as knn" if "classification" in criterion.tasks else "or set `choose` to bic"
        raise SpecError(
            "size",
            f"{criterion.name} never falls as features are added, so its best subset is all of them; give `size` or "
            f"`feature_costs`, {instead}",
        )
    has_folds = isinstance(criterion, CrossValidated) and criterion.cv.kind != "leave_one_out"
    if spec.choose == "one_standard_error" and not has_folds:
        raise SpecError(
            "choose",
            "one_standard_error needs a score for each fold, which only a model with a `cv` other than leave_one_out "
            "has; use best",
        )
    if informed and not isinstance(criterion, LeastSquares):
        raise SpecError("choose", f"{spec.choose} needs the criterion least_squares; use best or one_standard_error")
    if spec.choose == "search" and not spec.search.chooses:
        raise SpecError("choose", f"{spec.search.name} makes no choice of its own, as robust and boruta do; use best")


def _check_checkpoint(spec: Spec, problem: SearchProblem) -> None:
    if (saved := checkpoint_bytes(spec, problem)) > CHECKPOINT_BYTES:
        raise SpecError(
            "search",
            f"{spec.search.name} would have to save {saved / 1e6:,.1f} MB at every turn on this table, and the limit "
            f"is {CHECKPOINT_BYTES / 1e6:g} MB; use a smaller population, `top` or `size`, or another search",
        )


def _check_memory(spec: Spec, problem: SearchProblem, effort: Effort, memory: float, limit: int) -> None:
    if memory <= limit:
        return
    needs = f"needs about {memory / 2**20:,.0f} MB on this table, and the limit is {limit / 2**20:,.0f} MB"
    scoring = problem.cost(min(effort.largest, problem.space.count)).memory
    if memory - scoring <= limit and scoring > limit / 4:
        raise SpecError(
            "search",
            f"{spec.search.name} would score subsets of up to {effort.largest + problem.space.included:,} features, "
            f"for which {spec.criterion.name} {needs}; use a forward search with a smaller `size`, {_lighter(spec)}",
        )
    population = "use a smaller population, " if isinstance(spec.search, Evolving) else ""
    judge = "set `validation.classifier.cv.max_rows`, " if getattr(spec.validation, "classifier", None) else ""
    raise SpecError(
        "dataset",
        f"the job {needs}; {population}{judge}upload fewer rows or features, or ask the operator to raise "
        "FEATSIEVE_MEMORY_LIMIT",
    )


def _check_time(spec: Spec, problem: SearchProblem, effort: Effort, seconds: float) -> None:
    budget, name = problem.budget, spec.criterion.name
    one = problem.cost(problem.space.low).fresh
    if budget.seconds and one > max(budget.seconds, _ONE_EVALUATION_SECONDS):
        raise SpecError(
            "budget.seconds",
            f"scoring one subset by {name} takes about {one:.3g} s on this table; allow that much, {_lighter(spec)}",
        )
    # How long branch and bound takes depends on the data, so its estimate is no ground for a refusal.
    if seconds <= _DAY or budget.seconds or budget.evaluations or isinstance(spec.search, BranchAndBound):
        return
    days = seconds / _DAY
    time = f"{days:.3g} days" if days < 730 else f"{days / 365:.3g} years"
    count = f"{effort.evaluations:,.0f}" if effort.evaluations < 1e13 else f"{effort.evaluations:.3g}"
    proof = "branch_and_bound, which may still prove the optimum, " if spec.criterion.monotone else ""
    mend = f"use {proof}auto, sffs or genetic, ask for a smaller `size`, or give a `budget`"
    raise SpecError(
        "search",
        f"{spec.search.name} would score {count} subsets by {name}, and the job would take one worker about {time}; "
        + (f"give a `budget`, {_lighter(spec)}" if one > _ONE_EVALUATION_SECONDS else mend),
    )


def _lighter(spec: Spec) -> str:
    sampling = "set `criterion.cv.max_rows`, " if isinstance(spec.criterion, CrossValidated) else ""
    return f"{sampling}or leave out the criterion and the search, whose defaults suit any table"
