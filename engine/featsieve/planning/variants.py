"""The selections that a job makes beside its own: without the columns that may be leaks, and of its incumbent."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from featsieve.constraints import Budget
from featsieve.criteria.base import Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.evaluation.problem import SearchProblem
from featsieve.planning.space_builder import build_space
from featsieve.planning.validation import shared_folds
from featsieve.searches.given import Given
from featsieve.spec import Spec, Validation

VariantName = Literal["asked", "without_suspects", "incumbent"]
_SUSPICIONS = ("leak", "possible_leak")


class Variant(NamedTuple):
    """A spec that is selected and validated like any other."""

    spec: Spec
    problem: SearchProblem


def problem_of(spec: Spec, info: TableInfo) -> SearchProblem:
    """Raises SpecError where no subset meets the spec's constraints."""
    shape = Shape.of(info)
    if spec.choose == "search" and isinstance(spec.criterion, CrossValidated):
        shape = replace(shape, few_subsets=True)
    return SearchProblem(
        info=info,
        space=build_space(spec, info),
        criterion=spec.criterion,
        shape=shape,
        budget=spec.budget or Budget(),
        choose=spec.choose or "best",
        tolerance=spec.tolerance,
        shared_folds=shared_folds(spec),
        # Each fit of a caller's own estimator is dear, so one who asks for just a search gets just that.
        wants_extras=spec.criterion.compiled or bool(spec.validation) or spec.search.validated_by_default,
    )


def variants_of(spec: Spec, problem: SearchProblem) -> dict[VariantName, Variant]:
    """Of a planned spec, with its own first. Raises SpecError if its incumbent does not meet its constraints."""
    variants: dict[VariantName, Variant] = {"asked": Variant(spec, problem)}
    if not isinstance(spec.validation, Validation):
        return variants
    suspects = suspects_in(problem)
    if suspects and not isinstance(spec.search, Given):
        without = spec.model_copy(update={"exclude": [*spec.exclude, *suspects], "incumbent": [], "top": 1})
        # The constraints may leave nothing to choose without them.
        with suppress(SpecError):
            variants["without_suspects"] = Variant(without, problem_of(without, problem.info))
    if spec.incumbent:
        variants["incumbent"] = _of_incumbent(spec, spec.validation, problem.info)
    return variants


def suspects_in(problem: SearchProblem) -> list[str]:
    """The features that may give the target away, and that the search is free to choose."""
    space = problem.space
    findings = [finding for finding in problem.info.findings if finding.code in _SUSPICIONS]
    if not findings:
        return []
    names = [feature.name for feature in problem.info.features]
    free = {names[feature] for members in space.members[: space.count] for feature in members}
    usable = free | {names[feature] for feature in space.features(())}
    standing = [finding.without(set(finding.columns) - usable) for finding in findings]
    return list(dict.fromkeys(name for finding in standing if finding for name in finding.columns if name in free))


def _of_incumbent(spec: Spec, validation: Validation, info: TableInfo) -> Variant:
    """It is scored as a given subset, on the same folds."""
    if not validation.dataset:
        validation = validation.model_copy(update={"nested": True})
    search = Given(subsets=[spec.incumbent])
    changes = {"search": search, "choose": "best", "tolerance": None, "budget": None, "validation": validation}
    given = spec.model_copy(update={**changes, "incumbent": []})
    try:
        problem = problem_of(given, info)
        search.resolve(problem)
    except SpecError as error:
        raise SpecError("incumbent", error.reason) from None
    return Variant(given, problem)
