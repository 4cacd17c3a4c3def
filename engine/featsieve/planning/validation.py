"""Checks a spec's `validation` against the tables, and fills in its defaults."""

from collections.abc import Callable
from typing import Any, Literal

from featsieve.criteria import CRITERIA
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.scorings import RANKING
from featsieve.data.rows.folds import MAX_FOLDS, CrossValidation, usual_folds
from featsieve.data.rows.matching import check_test_set
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.evaluation.problem import SearchProblem
from featsieve.planning.defaults import check_fit
from featsieve.searches.path.search import PathSearch
from featsieve.spec import Spec, Validation

_FEW_ROWS = 500
_REPEATS = 3
_CHEAP_FOLD_SECONDS = 0.5
"""A table of few rows gets so many rounds of folds, if a fold takes no longer than this."""
_FEWEST_UNITS = 3
_NESTING_SECONDS = 3.0
_LONG_NESTING_SECONDS = 30.0
"""Beyond this, as under a slow model, half the rows are enough to share folds."""
_SHARING_ROWS = 1000
"""With so many independent rows, a choice of size that saw a fold's rows in training gains next to nothing there."""
_ROWS_OF_A_PART = 20
"""So many rows of a series or of a few units count as one independent row."""


def validation_model(spec: Spec) -> CrossValidated:
    """The model that scores held-out rows."""
    assert isinstance(spec.validation, Validation)
    model = spec.validation.classifier or spec.criterion
    assert isinstance(model, CrossValidated)
    return model


def outer_folds(spec: Spec) -> list[CrossValidation]:
    """One way of splitting the rows for each repeat."""
    validation = spec.validation
    if not isinstance(validation, Validation) or validation.dataset:
        return []
    inner = (spec.criterion if isinstance(spec.criterion, CrossValidated) else validation_model(spec)).cv
    return [inner.outer(validation.folds, repeat) for repeat in range(validation.repeats or 1)]


def shared_folds(spec: Spec) -> int | None:
    """How many folds the search shares with the validation, if it does."""
    validation = spec.validation
    return validation.folds if isinstance(validation, Validation) and validation.nested is False else None


def nested_folds(spec: Spec) -> int:
    """How often the selection is repeated."""
    return 0 if shared_folds(spec) else fold_count(spec)


def fold_count(spec: Spec) -> int:
    """Over all the repeats."""
    validation = spec.validation
    return (validation.folds or 0) * (validation.repeats or 0) if isinstance(validation, Validation) else 0


def resolve_validation(
    spec: Spec, problem: SearchProblem, test_info: TableInfo | None, fold_seconds: Callable[[Spec], float]
) -> Validation | Literal[False]:
    """By default it is on for a model under `robust` or `auto`, unless the table is too small for it."""
    info = problem.info
    if spec.validation is False and spec.incumbent:
        raise SpecError("incumbent", "only held-out rows can tell whether to keep it; leave `validation` on")
    if spec.validation is False or (spec.validation is None and not _is_on_by_default(spec)):
        return False
    asked = spec.validation if isinstance(spec.validation, Validation) else Validation()
    validation = asked.model_copy()
    planned = spec.model_copy(update={"validation": validation})
    try:
        _fill_in(validation, planned, info, test_info)
    except SpecError:
        if spec.validation is None and not spec.incumbent:
            return False
        raise
    if not validation.dataset:
        _decide_nesting(validation, asked, planned, problem, fold_seconds)
    # With few rows, one round of folds says little about which features would be chosen again.
    if asked.folds or asked.repeats or not validation.nested or info.rows >= _FEW_ROWS or not spec.criterion.compiled:
        return validation
    shuffled = outer_folds(planned)[0].resolve(info, "validation").seed is not None
    if shuffled and fold_seconds(planned) <= _CHEAP_FOLD_SECONDS:
        validation.repeats = _REPEATS
    return validation


def _decide_nesting(
    validation: Validation,
    asked: Validation,
    spec: Spec,
    problem: SearchProblem,
    fold_seconds: Callable[[Spec], float],
) -> None:
    """A path search's own folds serve where the rows are many, and repeating it in each fold would be slow."""
    path = spec.search.plan(problem) if isinstance(spec.search, PathSearch) and spec.choose == "search" else None
    if path is None or not path.is_under_own_model or validation.classifier or (asked.repeats or 1) > 1:
        if asked.nested is False:
            raise SpecError(
                "validation.nested",
                "only a search that ranks, under the model that is validated and with no `repeats`, has folds to "
                "share; leave it out",
            )
        validation.nested = True
        return
    if asked.nested is None:
        nesting_seconds = fold_count(spec) * fold_seconds(spec)
        is_very_slow = path.is_slow or not spec.criterion.compiled or nesting_seconds > _LONG_NESTING_SECONDS
        enough = _SHARING_ROWS / 2 if is_very_slow else _SHARING_ROWS
        is_large = _independent_rows(problem.info) >= enough and path.criterion.cv.folds is not None
        is_slow = nesting_seconds > _NESTING_SECONDS
        validation.nested = bool(asked.folds or asked.repeats) or not (is_large and is_slow)
    if not validation.nested:
        validation.folds = asked.folds or min(path.usual_folds, validation.folds or path.usual_folds)


def _independent_rows(info: TableInfo) -> float:
    if info.row_group or info.row_order:
        return max(info.row_groups or 0, info.rows / _ROWS_OF_A_PART)
    return info.rows


def why_not_validated(spec: Spec, info: TableInfo) -> str | None:
    """For a planned job that would be validated by default: what the table lacks for that, if anything."""
    if spec.validation is not False or not _is_on_by_default(spec):
        return None
    return _obstacle(spec, info)


def can_be_validated(spec: Spec, info: TableInfo) -> bool:
    return _obstacle(spec, info) is None


def _obstacle(spec: Spec, info: TableInfo) -> str | None:
    validation = Validation()
    try:
        _fill_in(validation, spec.model_copy(update={"validation": validation}), info, None)
    except SpecError as error:
        return f"Validation cannot run: {error.reason}."
    return None


def _is_on_by_default(spec: Spec) -> bool:
    is_wanted = spec.search.validated_by_default or spec.tolerance is not None
    return bool(spec.incumbent) or (is_wanted and isinstance(spec.criterion, CrossValidated))


def _fill_in(validation: Validation, spec: Spec, info: TableInfo, test_info: TableInfo | None) -> None:
    most_folds = usual_folds(info.row_groups if _goes_by_units(validation, spec, info) else None)
    if validation.classifier or not isinstance(spec.criterion, CrossValidated):
        cv = CrossValidation(folds=min(validation.folds or most_folds, most_folds))
        model: Any = validation.classifier or CRITERIA[info.target_kind.plain_model].model_validate({"cv": cv})
        check_fit(model, info, "validation.classifier")
        validation.classifier = model.resolve(info, "validation.classifier")
    if validation.dataset:
        _check_test_set(validation, spec, info, test_info)
        return
    validation.folds = validation.folds or most_folds
    validation.repeats = validation.repeats or 1
    if fold_count(spec) > MAX_FOLDS:
        raise SpecError("validation.repeats", f"folds times repeats can be at most {MAX_FOLDS}")
    outer = outer_folds(spec)[0].resolve(info, "validation")
    validation.folds = outer.count(info.rows, info.row_groups)
    if outer.seed is None and validation.repeats > 1:
        raise SpecError("validation.repeats", "these folds are not shuffled, so it must be 1")
    if outer.kind == "group" and (info.row_groups or 0) < _FEWEST_UNITS:
        raise SpecError("validation", "it needs three row groups: one to hold out, and two to search with")


def _goes_by_units(validation: Validation, spec: Spec, info: TableInfo) -> bool:
    """Whether the folds hold out whole units, so that there can be no more folds than units."""
    model = spec.criterion if isinstance(spec.criterion, CrossValidated) else validation.classifier
    kind = model.cv.kind if model else None
    return kind != "time" and not (kind is None and info.row_order)


def _check_test_set(validation: Validation, spec: Spec, info: TableInfo, test_info: TableInfo | None) -> None:
    if validation.folds or validation.repeats or validation.nested is not None:
        raise SpecError("validation.dataset", "a test set takes the place of `folds` and `repeats`; give one or other")
    if test_info is None:
        raise SpecError("validation.dataset", "no test set was given with this id")
    check_test_set(info, test_info)
    model: Any = validation_model(spec)
    if len(test_info.classes) == 1 and model.scoring in RANKING:
        # Rows of one class cannot be ranked against any other.
        changed = model.model_copy(update={"scoring": "accuracy", "positive_class": None})
        validation.classifier = changed.resolve(info, "validation.classifier")
