"""From a selector's parameters to a spec."""

from collections.abc import Mapping
from contextlib import suppress
from inspect import signature
from typing import Any, TypeVar

from pydantic import ValidationError
from sklearn.base import is_classifier, is_regressor

from featsieve.criteria.base import Criterion
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.levels import cell_text
from featsieve.data.reading import ReadOptions
from featsieve.errors import SpecError
from featsieve.planning.defaults import check_fit, with_defaults
from featsieve.selector.caller_data import CallerData
from featsieve.selector.estimator import CallerEstimator
from featsieve.selector.fitting import final_step
from featsieve.selector.recognition import compiled_scoring, compiled_settings
from featsieve.selector.scoring import ScorerOnAnswers, scorer_of
from featsieve.selector.splits import CallerSplits
from featsieve.spec import Spec
from featsieve.types import Json, Model
from featsieve.wire.faults import faults_of

Checked = TypeVar("Checked", bound=Model)

_READING = ("task", "ignore", "keep", "categorical", "missing", "date_order", "row_group", "row_order", "row_weight")


def is_estimator(criterion: Any) -> bool:
    if isinstance(criterion, type):
        raise SpecError("criterion", f"give an estimator and not its class, as in {criterion.__name__}()")
    return hasattr(criterion, "fit")


def _checked(kind: type[Checked], fields: Json) -> Checked:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        fault = faults_of(error, fields)[0]
        raise SpecError(fault.field, fault.reason.replace("a JSON object", "a dict")) from None


def read_options(parameters: Json) -> ReadOptions:
    given, model = (
        {name: plain(parameters[name]) for name in _READING if parameters[name] is not None},
        parameters["criterion"],
    )
    if is_estimator(model) and (is_classifier(model) or is_regressor(model)):
        given.setdefault("task", "classification" if is_classifier(model) else "regression")
    return _checked(ReadOptions, given)


def spec_of(parameters: Json, data: CallerData, processes: int) -> Spec:
    model, scoring, cv = parameters["criterion"], parameters["scoring"], parameters["cv"]
    own = is_estimator(model)
    fields = {
        name: plain(value) for name, value in parameters.items() if name in Spec.model_fields and value is not None
    }
    spec = _checked(
        Spec, _by_name({name: value for name, value in fields.items() if name != "criterion" or not own}, data)
    )
    if spec.test_dataset:
        raise SpecError("validation.dataset", "only the service has datasets; score a Pipeline on your test set")
    if not own and scoring is None and cv is None:
        return spec
    splits = None if cv is None else CallerSplits.of(cv, data)
    if own:
        criterion: Criterion = _compiled(model, scoring, splits, data) or _as_it_is(model, scoring, data, processes)
    else:
        spec = with_defaults(spec, data.table.info)
        criterion = _scored(spec.criterion, scoring, data)
    return spec.model_copy(update={"criterion": criterion.model_copy(update={"cv": splits} if splits else {})})


def _scored(criterion: Criterion, scoring: Any, data: CallerData) -> CrossValidated:
    if not isinstance(criterion, CrossValidated):
        field = "cv" if scoring is None else "scoring"
        raise SpecError(field, f"{criterion.name} has no folds and no model to score; use a criterion such as 'knn'")
    if scoring is None:
        return criterion
    if settings := compiled_scoring(scoring, data):
        given = {
            name: value for name, value in settings.items() if name == "scoring" or not getattr(criterion, name, 1)
        }
        return criterion.model_copy(update=given)
    unweighted = criterion.model_copy(update={"scoring": "accuracy" if data.table.info.classes else "r2"})
    return unweighted.with_custom_score(
        str(scoring), ScorerOnAnswers(scorer_of(scoring), data, criterion.output == "margins")
    )


def _compiled(model: Any, scoring: Any, splits: CallerSplits | None, data: CallerData) -> Criterion | None:
    info = data.table.info
    settings = compiled_settings(model, data)
    scored = compiled_scoring(("accuracy" if info.classes else "r2") if scoring is None else scoring, data)
    if settings and scored:
        with suppress(ValidationError, SpecError):
            criterion = Spec.model_validate({"criterion": plain(settings | scored)}).criterion
            check_fit(criterion, info, "criterion")
            return criterion.model_copy(update={"cv": splits} if splits else {}).resolve(info)
    return None


def _as_it_is(model: Any, scoring: Any, data: CallerData, processes: int) -> CallerEstimator:
    last = final_step(model)[1]
    if data.table.weights is not None and not _takes_weights(last):
        raise SpecError("criterion", f"{type(last).__name__} cannot weigh rows; use a model that takes sample_weight")
    usual = "accuracy" if is_classifier(model) else "r2" if is_regressor(model) else "score"
    return CallerEstimator.of(model, scorer_of(scoring), usual if scoring is None else str(scoring), data, processes)


def _takes_weights(model: Any) -> bool:
    """A wrapper such as GridSearchCV hands them on through **params."""
    parameters = signature(model.fit).parameters.values()
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)


def _by_name(fields: Json, data: CallerData) -> Json:
    """Indices count the columns of X. Where some were set aside, they become names, and excluding one does nothing."""
    if len(data.places) == data.X.shape[1]:
        return fields
    columns, features = [str(name) for name in data.X.columns], [each.name for each in data.table.info.features]
    aside = set(columns) - set(features)

    def named(references: Any) -> Any:
        if isinstance(references, dict):
            return {key: named(each) if isinstance(each, list) else each for key, each in references.items()}
        if isinstance(references, list):
            return [named(each) for each in references]
        return columns[references] if type(references) is int and 0 <= references < len(columns) else references

    fields = fields | {
        name: named(fields[name]) for name in ("include", "exclude", "feature_groups", "search") if name in fields
    }
    for name in fields.get("include") or ():
        if isinstance(name, str) and name in aside:
            raise SpecError(
                "include", f"{name!r} was set aside as no feature; name it in `keep` too, as in keep=[{name!r}]"
            )
    if isinstance(fields.get("exclude"), list):
        fields["exclude"] = [name for name in fields["exclude"] if not (isinstance(name, str) and name in aside)]
    return fields


class DescribedSpec(Spec):
    criterion: Any = None
    """A caller's estimator or splitter is none of those that the schema knows."""


def described(spec: Spec) -> Spec:
    """Without the caller's objects and rows, which a fitted selector must not carry to wherever it is saved."""

    def bare(model: Any) -> Any:
        if not isinstance(model, Model):
            return model
        own = {name: bare(value) for name, value in model}
        if isinstance(model, CrossValidated) and model.compiled:
            own["scoring"] = model.scoring_name or None  # A caller's own scorer leaves only its name.
        return type(model).model_construct(**own)

    return DescribedSpec.model_construct(**dict(bare(spec)))


def plain(value: Any) -> Any:
    """As JSON would hold it. Parameter grids give NumPy's numbers, and class labels are text in a spec."""
    if isinstance(value, Mapping):
        own = {cell_text(name): plain(each) for name, each in value.items()}
        return own | ({"positive_class": cell_text(own["positive_class"])} if "positive_class" in own else {})
    if isinstance(value, list | tuple | range):
        return [plain(each) for each in value]
    return plain(value.tolist()) if hasattr(value, "tolist") else value
