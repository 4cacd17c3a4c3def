"""From a selector's parameters to a spec."""

from collections.abc import Mapping
from inspect import signature
from typing import Any, TypeVar

from pydantic import ValidationError
from sklearn.base import is_classifier, is_regressor

from featsieve.criteria.base import Criterion
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.levels import cell_text
from featsieve.data.reading import ReadOptions
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.planning.defaults import check_fit, target_scale_of, with_defaults
from featsieve.selector.caller_data import CallerData
from featsieve.selector.estimators.criterion import CallerEstimator
from featsieve.selector.estimators.parts import final_step
from featsieve.selector.estimators.recognition import compiled_settings
from featsieve.selector.estimators.setup import Setup
from featsieve.selector.scoring import ScorerOnAnswers, compiled_scoring, is_for_classes, scorer_of, takes_predictions
from featsieve.selector.splits import CallerSplits
from featsieve.spec import Spec
from featsieve.targets import Numbers, Survival, Target
from featsieve.targets.scales import ScaleName
from featsieve.types import Json, Model
from featsieve.wire.faults import faults_of

Checked = TypeVar("Checked", bound=Model)

_READING = (
    "task",
    "event",
    "ignore",
    "keep",
    "categorical",
    "missing",
    "date_order",
    "row_group",
    "row_order",
    "row_weight",
)
_NAMING_FEATURES = ("include", "exclude", "incumbent", "feature_groups", "search")


def is_estimator(criterion: Any) -> bool:
    if isinstance(criterion, type):
        raise SpecError("criterion", f"give an estimator and not its class, as in {criterion.__name__}()")
    return hasattr(criterion, "fit")


def read_options(parameters: Json) -> ReadOptions:
    given = {name: plain(parameters[name]) for name in _READING if parameters[name] is not None}
    model = parameters["criterion"]
    if is_estimator(model) and is_classifier(model):
        given.setdefault("task", "classification")
    elif is_estimator(model) and is_regressor(model):
        given.setdefault("task", "regression")
    return _checked(ReadOptions, given)


def spec_of(parameters: Json, data: CallerData, processes: int) -> Spec:
    """An estimator becomes a `CallerEstimator`, whether or not a compiled criterion could stand for it."""
    model = parameters["criterion"]
    scoring = parameters["scoring"]
    cv = parameters["cv"]
    fields = {name: value for name, value in parameters.items() if name in Spec.model_fields and value is not None}
    if is_estimator(model):
        del fields["criterion"]
    spec = _checked(Spec, _by_name(plain(fields), data))
    if spec.test_dataset:
        raise SpecError("validation.dataset", "only the service has datasets; score a Pipeline on your test set")
    if not is_estimator(model) and scoring is None and cv is None:
        return spec

    spec.target_scale = _target_scale(spec, model, scoring, data.table.info)
    data = data.on_scale(spec.target_scale)
    criterion: CrossValidated
    if is_estimator(model):
        criterion = _as_it_is(model, scoring, data, processes)
    else:
        spec = with_defaults(spec, data.table.info)
        criterion = _scored(spec.criterion, scoring, data)
    if cv is not None:
        criterion = criterion.model_copy(update={"cv": CallerSplits.of(cv, data)})
    return spec.model_copy(update={"criterion": criterion})


def compiled_for(criterion: CallerEstimator, scoring: Any) -> CrossValidated | None:
    """The compiled criterion that should equal the caller's estimator and scoring, where there is one."""
    data = criterion.setup.data
    info = data.table.info
    settings = compiled_settings(criterion.setup.estimator, data)
    scored = compiled_scoring(scoring or info.target_kind.default_scoring, data)
    if not settings or not scored:
        return None
    try:
        compiled = Spec.model_validate({"criterion": plain(settings | scored)}).criterion
        check_fit(compiled, info, "criterion")
        assert isinstance(compiled, CrossValidated)
        return compiled.model_copy(update={"cv": criterion.cv}).resolve(info)
    except (ValidationError, SpecError):
        return None


def plain(value: Any) -> Any:
    """As JSON would hold it. Parameter grids give NumPy's numbers, and class labels are text in a spec."""
    if isinstance(value, Mapping):
        own = {cell_text(name): plain(each) for name, each in value.items()}
        if "positive_class" in own:
            own["positive_class"] = cell_text(own["positive_class"])
        return own
    if isinstance(value, list | tuple | range):
        return [plain(each) for each in value]
    return plain(value.tolist()) if hasattr(value, "tolist") else value


def _checked(kind: type[Checked], fields: Json) -> Checked:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        fault = faults_of(error, fields)[0]
        raise SpecError(fault.field, fault.reason.replace("a JSON object", "a dict")) from None


def _target_scale(spec: Spec, model: Any, scoring: Any, info: TableInfo) -> ScaleName | None:
    """An estimator or a `scoring` means what it does in scikit-learn, for the target as it is. `cv` has no say."""
    scale = target_scale_of(spec, info)
    if spec.target_scale or info.task != Numbers.task or scale == "classes":
        return scale
    if info.as_classes and is_for_classes(scoring):
        return "classes"
    return "linear" if is_estimator(model) or scoring is not None else scale


def _scored(criterion: Criterion, scoring: Any, data: CallerData) -> CrossValidated:
    if not isinstance(criterion, CrossValidated):
        field = "cv" if scoring is None else "scoring"
        raise SpecError(field, f"{criterion.name} has no folds and no model to score; use a criterion such as 'knn'")
    if scoring is None:
        return criterion
    if settings := compiled_scoring(scoring, data):
        # The criterion may name its own, or be one that knows no classes.
        if getattr(criterion, "positive_class", "") is not None:
            settings.pop("positive_class", None)
        return criterion.model_copy(update=settings)
    # With a scoring of its own, it will not weigh the classes to suit a default one.
    unweighted = criterion.model_copy(update={"scoring": data.table.info.target_kind.default_scoring})
    on_answers = ScorerOnAnswers(scorer_of(scoring), data, criterion.output == "margins")
    return unweighted.with_custom_score(str(scoring), on_answers)


def _as_it_is(model: Any, scoring: Any, data: CallerData, processes: int) -> CallerEstimator:
    last = final_step(model)
    if data.table.weights is not None and not _takes_weights(last):
        raise SpecError("criterion", f"{type(last).__name__} cannot weigh rows; use a model that takes sample_weight")
    target = data.table.info.target_kind
    is_usual = is_classifier(model) or is_regressor(model) or isinstance(target, Survival)
    if scoring is None and is_usual and _has_usual_score(last):
        scoring = target.default_scoring
    name = _scoring_name(model, scoring, target)
    criterion = CallerEstimator.of(Setup.of(model, scorer_of(scoring), data), name, processes)
    if settings := compiled_scoring(scoring, data):
        return criterion.model_copy(update=settings)
    if takes_predictions(scoring):
        return criterion.with_custom_score(name, ScorerOnAnswers(scorer_of(scoring), data, margins=False))
    return criterion


def _scoring_name(model: Any, scoring: Any, target: Target) -> str:
    if scoring is not None:
        return str(scoring)
    # A search over parameters scores as its own `scoring` says, or else as the model inside it does.
    own = getattr(final_step(model), "scoring", None)
    if own is not None:
        return str(own)
    return target.default_scoring if is_classifier(model) or is_regressor(model) else "score"


def _has_usual_score(model: Any) -> bool:
    """Whether its `score` is accuracy, R squared or concordance, as these libraries' models have it."""
    module = getattr(getattr(type(model), "score", None), "__module__", "")
    return module in ("sklearn.base", "sklearn.dummy", "sksurv.base", "catboost.core")


def _takes_weights(model: Any) -> bool:
    """A wrapper such as GridSearchCV hands them on through **params."""
    parameters = signature(model.fit).parameters.values()
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)


def _by_name(fields: Json, data: CallerData) -> Json:
    """Indices count the columns of X. Where some were set aside, they become names, and excluding one does nothing."""
    if len(data.places) == len(data.names):
        return fields
    columns = [str(name) for name in data.names]
    aside = set(columns) - {each.name for each in data.table.info.features}

    def named(references: Any) -> Any:
        if isinstance(references, dict):
            return {key: named(each) if isinstance(each, list) else each for key, each in references.items()}
        if isinstance(references, list):
            return [named(each) for each in references]
        is_index = type(references) is int and 0 <= references < len(columns)
        return columns[references] if is_index else references

    def is_aside(reference: Any) -> bool:
        return isinstance(reference, str) and reference in aside

    fields = fields | {name: named(fields[name]) for name in _NAMING_FEATURES if name in fields}
    for field in ("include", "incumbent"):
        for name in filter(is_aside, fields.get(field) or ()):
            raise SpecError(
                field, f"{name!r} was set aside as no feature; name it in `keep` too, as in keep=[{name!r}]"
            )
    if isinstance(fields.get("exclude"), list):
        fields["exclude"] = [name for name in fields["exclude"] if not is_aside(name)]
    return fields
