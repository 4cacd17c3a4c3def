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
from featsieve.planning.defaults import check_fit
from featsieve.spec import Spec, Validation

_FEW_ROWS = 500
_REPEATS = 3
_CHEAP_FOLD_SECONDS = 0.5
"""A table of few rows gets so many rounds of folds, if a fold takes no longer than this."""
_FEWEST_UNITS = 3


def validation_model(spec: Spec) -> CrossValidated:
    """The model that scores held-out rows."""
    assert isinstance(spec.validation, Validation)
    judge = spec.validation.classifier or spec.criterion
    assert isinstance(judge, CrossValidated)
    return judge


def outer_folds(spec: Spec) -> list[CrossValidation]:
    """One way of splitting the rows for each repeat."""
    validation = spec.validation
    if not isinstance(validation, Validation) or validation.dataset:
        return []
    inner = (spec.criterion if isinstance(spec.criterion, CrossValidated) else validation_model(spec)).cv
    return [inner.outer(validation.folds, repeat) for repeat in range(validation.repeats or 1)]


def fold_count(spec: Spec) -> int:
    """Over all the repeats."""
    validation = spec.validation
    return (validation.folds or 0) * (validation.repeats or 0) if isinstance(validation, Validation) else 0


def resolve_validation(
    spec: Spec, info: TableInfo, test_info: TableInfo | None, fold_seconds: Callable[[Spec], float]
) -> Validation | Literal[False]:
    """By default it is on for a model under `robust` or `auto`, unless the table is too small for it."""
    if spec.validation is False or (spec.validation is None and not _is_on_by_default(spec)):
        return False
    asked = spec.validation if isinstance(spec.validation, Validation) else Validation()
    validation = asked.model_copy()
    planned = spec.model_copy(update={"validation": validation})
    try:
        _fill_in(validation, planned, info, test_info)
    except SpecError:
        if spec.validation is None:
            return False
        raise
    # With few rows, one round of folds says little about which features would be chosen again.
    if asked.folds or asked.repeats or asked.dataset or info.rows >= _FEW_ROWS or not spec.criterion.compiled:
        return validation
    shuffled = outer_folds(planned)[0].resolve(info, "validation").seed is not None
    if shuffled and fold_seconds(planned) <= _CHEAP_FOLD_SECONDS:
        validation.repeats = _REPEATS
    return validation


def why_not_validated(spec: Spec, info: TableInfo) -> str | None:
    """For a planned job that would be validated by default: what the table lacks for that, if anything."""
    if spec.validation is not False or not _is_on_by_default(spec):
        return None
    validation = Validation()
    try:
        _fill_in(validation, spec.model_copy(update={"validation": validation}), info, None)
    except SpecError as error:
        return f"Validation cannot run: {error.reason}."
    return None


def _is_on_by_default(spec: Spec) -> bool:
    return spec.search.validated_by_default and isinstance(spec.criterion, CrossValidated)


def _fill_in(validation: Validation, spec: Spec, info: TableInfo, test_info: TableInfo | None) -> None:
    most_folds = usual_folds(info.row_groups if _goes_by_units(validation, spec, info) else None)
    if validation.classifier or not isinstance(spec.criterion, CrossValidated):
        cv = CrossValidation(folds=min(validation.folds or most_folds, most_folds))
        judge: Any = validation.classifier or CRITERIA[info.target_kind.plain_model].model_validate({"cv": cv})
        check_fit(judge, info, "validation.classifier")
        validation.classifier = judge.resolve(info, "validation.classifier")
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
    if validation.folds or validation.repeats:
        raise SpecError("validation.dataset", "a test set takes the place of `folds` and `repeats`; give one or other")
    if test_info is None:
        raise SpecError("validation.dataset", "no test set was given with this id")
    check_test_set(info, test_info)
    judge = validation.classifier or spec.criterion
    if len(test_info.classes) == 1 and info.classes and validation_model(spec).scoring in RANKING:
        # Rows of one class cannot be ranked against any other.
        validation.classifier = judge.model_copy(update={"scoring": "accuracy", "positive_class": None})  # type: ignore[assignment]
