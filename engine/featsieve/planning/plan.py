"""Checks a spec against a table, fills in its defaults and estimates its cost. Loads no kernel."""

from dataclasses import dataclass, replace
from typing import Generic

from featsieve.constraints import SizeRange
from featsieve.criteria.best_model import BestModel
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.gaussian.least_squares import LeastSquares
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.planning.defaults import SomeSpec, target_scale_of, with_defaults
from featsieve.planning.estimates import checkpoint_bytes, effort_of, fold_seconds, job_bytes, job_seconds, stored_bytes
from featsieve.planning.validation import can_be_validated, resolve_validation, shared_folds
from featsieve.planning.variants import problem_of, variants_of
from featsieve.searches.auto import Auto
from featsieve.searches.complete.branch_and_bound import BranchAndBound
from featsieve.searches.given import Given
from featsieve.searches.path.search import PathSearch
from featsieve.searches.ranking.recursive_elimination import RecursiveElimination
from featsieve.searches.stochastic.base import Evolving
from featsieve.spec import Spec, Validation
from featsieve.subsets.space import HUGE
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
    """A spec with every default filled in, and what it should take."""

    spec: SomeSpec
    estimate: Estimate


def plan(
    spec: SomeSpec,
    info: TableInfo,
    test_info: TableInfo | None = None,
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
    refuse_hopeless: bool = True,
) -> Plan[SomeSpec]:
    """Raises SpecError if the spec cannot run on this table, or within the limits. It never depends on the seed."""
    scale = target_scale_of(spec, info)
    info = info.on_scale(scale)
    names_a_choice = spec.choose is not None
    spec = with_defaults(spec, info)
    spec.target_scale = scale
    problem = problem_of(spec, info)
    gives_way = isinstance(spec.search, Auto) and not names_a_choice and spec.search.gives_way(problem)
    if gives_way:
        spec.search = RecursiveElimination()
        spec.choose = "search"
        if spec.validation is None:
            spec.validation = Validation() if can_be_validated(spec, info) else False
        problem = problem_of(spec, info)
    spec.search = spec.search.resolve(problem)
    _check_choice(spec)
    if not isinstance(spec.size, int):
        spec.size = _size_range(spec, problem)
    spec.validation = resolve_validation(spec, problem, test_info, lambda planned: fold_seconds(planned, problem))
    if shared_folds(spec):
        problem = replace(problem, shared_folds=shared_folds(spec))

    variants = variants_of(spec, problem).values()
    test_bytes = stored_bytes(test_info) if test_info and spec.test_dataset else 0
    effort = effort_of(spec, problem)
    seconds = sum(job_seconds(*variant) for variant in variants)
    memory = max(job_bytes(*variant, test_bytes) for variant in variants)
    _check_checkpoint(spec, problem)
    _check_memory(spec, problem, effort, memory, memory_limit)
    if refuse_hopeless:
        _check_time(spec, problem, effort, seconds)
    evaluations = min(round(effort.evaluations), problem.budget.evaluations or int(HUGE))
    return Plan(spec, Estimate(evaluations=evaluations, seconds=min(seconds, HUGE), memory_bytes=int(memory)))


def _size_range(spec: Spec, problem: SearchProblem) -> SizeRange:
    space = problem.space
    is_open_below = spec.search.may_choose_nothing and not space.least_is_given
    return SizeRange(min=None if is_open_below else space.low + space.included, max=space.high + space.included)


def _check_choice(spec: Spec) -> None:
    criterion = spec.criterion
    unbounded = spec.size in (None, SizeRange()) and spec.feature_costs is None and spec.tolerance is None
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
    if spec.choose in ("bic", "aic") and not isinstance(criterion, LeastSquares):
        raise SpecError("choose", f"{spec.choose} needs the criterion least_squares; use best or one_standard_error")
    if spec.choose == "search" and not spec.search.chooses:
        raise SpecError("choose", f"{spec.search.name} makes no choice of its own, as robust and boruta do; use best")
    goes_by_tolerance = spec.choose == "best" or (spec.choose == "search" and isinstance(spec.search, PathSearch))
    if spec.tolerance is not None and not goes_by_tolerance:
        rule = spec.search.name if spec.choose == "search" else spec.choose
        raise SpecError("tolerance", f"{rule} decides the size by a rule of its own; leave it out")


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
    sampling = "set `validation.classifier.cv.max_rows`, " if getattr(spec.validation, "classifier", None) else ""
    raise SpecError(
        "dataset",
        f"the job {needs}; {population}{sampling}upload fewer rows or features, or ask the operator to raise "
        "FEATSIEVE_MEMORY_LIMIT",
    )


def _check_time(spec: Spec, problem: SearchProblem, effort: Effort, seconds: float) -> None:
    budget = problem.budget
    name = spec.criterion.name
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
    if isinstance(spec.criterion, BestModel) and spec.search.chooses:
        return f"{sampling}or exclude some features"
    return f"{sampling}or leave out the criterion and the search, whose defaults suit any table"
