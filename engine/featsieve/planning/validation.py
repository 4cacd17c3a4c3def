"""Checks a spec's `validation` against the tables, and fills in its defaults."""

from typing import Literal

from featsieve.criteria.cross_validated.base import Classifier
from featsieve.criteria.models.lda import Lda
from featsieve.data.folds import MAX_FOLDS, CrossValidation
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.spec import Spec, Validation


def judge_of(spec: Spec) -> Classifier:
    """The classifier that scores held-out rows."""
    assert isinstance(spec.validation, Validation)
    judge = spec.validation.classifier or spec.criterion
    assert isinstance(judge, Classifier)
    return judge


def outer_folds(spec: Spec) -> list[CrossValidation]:
    """One way of splitting the rows for each repeat. Grouped and ordered rows stay so."""
    validation = spec.validation
    if not isinstance(validation, Validation) or validation.dataset:
        return []
    inner = (spec.criterion if isinstance(spec.criterion, Classifier) else judge_of(spec)).cv
    if inner.kind == "time":
        return [CrossValidation(kind="time", folds=validation.folds)]
    kind = None if inner.kind == "leave_one_out" else "stratified" if inner.kind == "stratified" else "group"
    seeds = (((inner.seed or 0) + repeat) % 2**32 for repeat in range(validation.repeats or 1))
    return [CrossValidation(kind=kind, folds=validation.folds, seed=seed) for seed in seeds]


def resolve_validation(
    spec: Spec, info: TableInfo, test_info: TableInfo | None, by_default: bool
) -> Validation | Literal[False]:
    """`by_default` turns it on for a classifier, unless the table is too small for it."""
    if spec.validation is False or (
        spec.validation is None and not (by_default and isinstance(spec.criterion, Classifier))
    ):
        return False
    asked = spec.validation if isinstance(spec.validation, Validation) else Validation()
    try:
        return _resolve(asked.model_copy(), spec, info, test_info)
    except SpecError:
        if spec.validation is None:
            return False
        raise


def _resolve(validation: Validation, spec: Spec, info: TableInfo, test_info: TableInfo | None) -> Validation:
    most_folds = min(5, max(info.row_groups or 5, 2))
    if validation.classifier or not isinstance(spec.criterion, Classifier):
        judge = validation.classifier or Lda(cv=CrossValidation(folds=min(validation.folds or most_folds, most_folds)))
        validation.classifier = judge.resolve(info, "validation.classifier")
    if validation.dataset:
        if validation.folds or validation.repeats:
            raise SpecError(
                "validation.dataset", "a test set takes the place of `folds` and `repeats`; give one or other"
            )
        _check_test_set(info, test_info)
        return validation
    validation.folds, validation.repeats = validation.folds or most_folds, validation.repeats or 1
    if validation.folds * validation.repeats > MAX_FOLDS:
        raise SpecError("validation.repeats", f"folds times repeats can be at most {MAX_FOLDS}")
    outer = outer_folds(spec.model_copy(update={"validation": validation}))
    if len(outer) < validation.repeats:
        raise SpecError("validation.repeats", "folds in time order are not shuffled, so it must be 1")
    if outer[0].resolve(info, "validation").kind == "group" and (info.row_groups or 0) < 3:
        raise SpecError("validation", "it needs three row groups: one to hold out, and two to search with")
    return validation


def _check_test_set(info: TableInfo, test_info: TableInfo | None) -> None:
    field = "validation.dataset"
    if test_info is None:
        raise SpecError(field, "no test set was given with this id")
    theirs = {feature.name: feature for feature in test_info.features}
    for feature in info.features:
        if feature.name not in theirs:
            raise SpecError(field, f"the test set has no feature {feature.name!r}")
        if theirs[feature.name].kind != feature.kind and theirs[feature.name].missing < test_info.rows:
            raise SpecError(
                field,
                f"{feature.name!r} is {feature.kind} in the dataset but {theirs[feature.name].kind} in the test set; "
                "upload both with the same `categorical`",
            )
    labels = [each.label for each in info.classes]
    if strangers := [each.label for each in test_info.classes if each.label not in labels]:
        raise SpecError(field, f"the test set has the class {strangers[0]!r}, and the dataset has only {labels}")
