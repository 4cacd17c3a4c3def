"""The few lines of scikit-learn that rebuild a job's model on its chosen columns.

A user's text enters the code only through `repr`, and never a comment, so it stays text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from featsieve.criteria import CRITERIA
from featsieve.criteria.counterparts import COUNTERPARTS, LEAST_SQUARES, SHARED_SETTINGS, Counterpart, counterpart_of
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.columns.encoding import RARE_SHARE, has_many_levels, shows_gaps
from featsieve.data.table import Feature, TableInfo
from featsieve.report.spreadsheets import guard_cell
from featsieve.result import Result
from featsieve.spec import Spec, Validation
from featsieve.targets import Classes
from featsieve.targets.scales import ScaleName

_LINE = 100
_MODULE_OF = {
    "Scale": "featsieve.targets.scales",
    "make_column_transformer": "sklearn.compose",
    "SimpleImputer": "sklearn.impute",
    "KFold": "sklearn.model_selection",
    "StratifiedKFold": "sklearn.model_selection",
    "Pipeline": "sklearn.pipeline",
    "OneHotEncoder": "sklearn.preprocessing",
    "OrdinalEncoder": "sklearn.preprocessing",
    "StandardScaler": "sklearn.preprocessing",
    "TargetEncoder": "sklearn.preprocessing",
    "Surv": "sksurv.util",
    **{each.name: each.module for each in COUNTERPARTS},
}
_STRING_OR_COMMENT = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|#.*""")


class SelectorData(NamedTuple):
    """The table is the `X` and `y` that a selector was given."""

    places: list[int]
    """Of the chosen columns in X."""
    as_they_came: bool = False
    """Whether those columns hold the very numbers that were read from them."""
    class_values: list[Any] | None = None
    """The table's classes as `y` has them."""
    weight_parameter: str = "sample_weight"
    """The name under which the caller's own estimator takes the rows' weights."""
    can_be_rebuilt: bool = True
    """False where a few lines could not do as the search did: read `y`, or choose the rows that a booster stops on."""


def model_code(spec: Spec, result: Result, info: TableInfo, source: str | SelectorData) -> str | None:
    """`source` may be the name of the job's data.csv. None where no few lines rebuild the model, or there is none."""
    model = _validated_model(spec, result)
    if model is None or not result.features:
        return None
    if isinstance(source, SelectorData) and not source.can_be_rebuilt:
        return None
    info = info.on_scale(spec.target_scale)
    scaling = list(_target_scaling(spec.target_scale))
    if isinstance(source, SelectorData) and not model.compiled:
        return _with_imports([*scaling, *_own_estimator(source, info)])
    counterpart = counterpart_of(model.name, info.task)
    features = [each for each in info.features if each.name in result.features]
    if counterpart is None or not _can_be_fitted(features, info):
        return None

    class_values = _file_class_values(info)
    if isinstance(source, SelectorData):
        loading = list(_from_selector(source, features, info))
        class_values = source.class_values or class_values
    else:
        loading = [*_from_file(source, features, info), *_dates(features)]
    estimator = _estimator(model, counterpart, dict(zip(info.target_kind.classes, class_values, strict=True)))
    return _with_imports([*loading, *scaling, "", *_fitting(model, counterpart, estimator, features, info)])


def _validated_model(spec: Spec, result: Result) -> CrossValidated | None:
    if isinstance(spec.validation, Validation) and spec.validation.classifier:
        return spec.validation.classifier
    model = spec.criterion
    if result.model and result.model["name"] != model.name:
        # The job chose among several models. Its scoring and folds, which may be a caller's own, do not matter here.
        settings = {name: value for name, value in result.model.items() if name not in ("scoring", "cv")}
        model = CRITERIA[settings["name"]].model_validate(settings)  # type: ignore[assignment]
    return model if isinstance(model, CrossValidated) else None


def _can_be_fitted(features: Sequence[Feature], info: TableInfo) -> bool:
    """scikit-survival's Cox model cannot weigh rows, and scikit-learn's TargetEncoder takes no survival times."""
    if not info.event:
        return True
    return not info.row_weight and not any(each.kind == "categorical" and has_many_levels(each) for each in features)


def _with_imports(lines: Sequence[str]) -> str:
    body = "\n".join(lines)
    used = set(re.findall(r"\w+", _STRING_OR_COMMENT.sub("", body)))
    names_from = defaultdict(list)
    for name in sorted(used & _MODULE_OF.keys()):
        names_from[_MODULE_OF[name]].append(name)
    imports = [f"import {module} as {alias}" for alias, module in (("np", "numpy"), ("pd", "pandas")) if alias in used]
    imports += [f"from {module} import {', '.join(names)}" for module, names in sorted(names_from.items())]
    return "\n".join([*imports, "", body, ""]).lstrip()


def _assigned(variable: str, names: Sequence[str]) -> str:
    if len(line := f"{variable} = {list(names)!r}") <= _LINE:
        return line
    lines = ["   "]
    for name in map(repr, names):
        if lines[-1].strip() and len(lines[-1]) + len(name) + 2 > _LINE:
            lines.append("   ")
        lines[-1] += f" {name},"
    return "\n".join([f"{variable} = [", *lines, "]"])


def _file_class_values(info: TableInfo) -> list[Any]:
    """The classes as the code reads them from data.csv: whole numbers where they all are, and else text."""
    labels = info.target_kind.classes
    if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", label) for label in labels):
        return [int(label) for label in labels]
    return list(labels)


def _from_file(file: str, features: Sequence[Feature], info: TableInfo) -> Iterator[str]:
    yield _assigned("features", [each.name for each in features])
    text = [each.name for each in features if each.kind == "categorical"]
    text_labels = [value for value in _file_class_values(info) if isinstance(value, str)]
    as_text = [*text, info.target] if text_labels else text
    if as_text:
        types = ", ".join(f"{guard_cell(name)!r}: str" for name in as_text)
        yield f"table = pd.read_csv(\n    {file!r},\n    dtype={{{types}}}, keep_default_na=False, na_values=[''],\n)"
    else:
        yield f"table = pd.read_csv({file!r})"
    columns = [*(each.name for each in features), info.target, info.event or "", info.row_weight or ""]
    if guarded := {guard_cell(name): name for name in columns if guard_cell(name) != name}:
        yield f"table = table.rename(columns={guarded!r})"
    if text or any(guard_cell(label) != label for label in text_labels):
        yield "# The file has an apostrophe before any text that a spreadsheet would run."
        yield r"""table = table.replace(r"^'(?=[\t\r\n]|\s*[-=+@])", '', regex=True)"""
    yield "chosen = table[features]"
    if info.event:
        yield f"y = Surv.from_dataframe({info.event!r}, {info.target!r}, table)"
    else:
        yield f"y = table[{info.target!r}]"
    if info.row_weight:
        yield f"weights = table[{info.row_weight!r}]"


def _dates(features: Sequence[Feature]) -> Iterator[str]:
    for each in features:
        if each.kind != "date":
            continue
        column = f"chosen[{each.name!r}]"
        if each.duration:
            yield f"{column} = pd.to_timedelta({column}).dt.total_seconds()"
        else:
            yield f"{column} = (pd.to_datetime({column}, utc=True) - pd.Timestamp(0, tz='UTC')).dt.total_seconds()"


def _from_selector(source: SelectorData, features: Sequence[Feature], info: TableInfo) -> Iterator[str]:
    if source.as_they_came:
        yield _assigned("features", [each.name for each in features])
        if info.nonzeros:
            yield f"chosen = pd.DataFrame(X.tocsc()[:, {source.places}].toarray(), columns=features)"
        else:
            yield f"chosen = pd.DataFrame(X).iloc[:, {source.places}].set_axis(features, axis=1).astype(float)"
    else:
        yield "# This reads their text, dates and gaps as the search did. Read new rows in the same way."
        yield "chosen = pd.DataFrame(selector.read_chosen(X))"
    yield from _selector_weights(info)


def _selector_weights(info: TableInfo) -> Iterator[str]:
    if info.row_weight in info.identifiers:
        yield f"weights = X[{info.row_weight!r}]"
    elif info.row_weight:
        yield "weights = sample_weight"


def _own_estimator(source: SelectorData, info: TableInfo) -> Iterator[str]:
    """A caller's estimator takes the columns as they came."""
    yield "chosen = selector.take_chosen(X)"
    yield "model = selector.model_for_chosen()"
    yield from _selector_weights(info)
    if info.row_weight:
        yield f"model.fit(chosen, y, **{{{source.weight_parameter!r}: weights}})"
    else:
        yield "model.fit(chosen, y)"


def _target_scaling(scale: ScaleName | None) -> Iterator[str]:
    if scale in (None, "linear", "classes"):
        return
    yield f"scale = Scale.fitted({scale!r}, np.asarray(y, float))"
    yield "y = scale.labels_of(np.asarray(y, float))"
    if scale != "trimmed":
        yield "# scale.in_units() turns the model's predictions into the target's units."


def _fitting(
    model: CrossValidated, counterpart: Counterpart, estimator: str, features: Sequence[Feature], info: TableInfo
) -> Iterator[str]:
    text = [each.name for each in features if each.kind == "categorical"]
    arguments = ["chosen", "y"]
    steps = {}
    if counterpart.module == "lightgbm":
        # It also gets plain arrays this way, and it refuses many names that a frame may have.
        yield _transformer({"OrdinalEncoder(handle_unknown='use_encoded_value', unknown_value=-1)": text})
        steps["columns"] = "columns"
        if text:
            arguments.append(f"model__categorical_feature={list(range(len(text)))}")
    else:
        encoders = _encoders(features, info)
        if any(encoders.values()):
            yield _transformer(encoders)
            steps["columns"] = "columns"
        if any(each.missing and each.kind != "categorical" for each in features):
            steps["gaps"] = "SimpleImputer(strategy='median')"
        if counterpart.only_alike:
            yield "# scikit-learn's trees are like those that featsieve grew, but not the same."
        elif model.scale == "standard":
            steps["scale"] = "StandardScaler()"
    steps["model"] = estimator
    if info.row_weight:
        arguments.append("model__sample_weight=weights")
    yield "model = Pipeline(["
    yield from (f"    ({name!r}, {step})," for name, step in steps.items())
    yield "])"
    yield f"model.fit({', '.join(arguments)})"


def _transformer(encoders: dict[str, list[str]]) -> str:
    parts = "".join(f"    ({encoder}, {names!r}),\n" for encoder, names in encoders.items() if names)
    return f"columns = make_column_transformer(\n{parts}    remainder='passthrough',\n)"


def _encoders(features: Sequence[Feature], info: TableInfo) -> dict[str, list[str]]:
    """Each with the columns that it takes."""
    folds = "KFold"
    target = "continuous"
    if isinstance(info.target_kind, Classes):
        folds = "StratifiedKFold"
        target = "binary" if len(info.classes) == 2 else "multiclass"
    text = [each for each in features if each.kind == "categorical"]
    return {
        f"OneHotEncoder(min_frequency={RARE_SHARE}, handle_unknown='infrequent_if_exist', sparse_output=False)": [
            each.name for each in text if not has_many_levels(each)
        ],
        f"TargetEncoder(target_type={target!r}, cv={folds}(5, shuffle=True, random_state=0))": [
            each.name for each in text if has_many_levels(each)
        ],
        "SimpleImputer(strategy='median', add_indicator=True)": [
            each.name for each in features if shows_gaps(each, info.rows)
        ],
    }


def _estimator(model: CrossValidated, counterpart: Counterpart, class_values: dict[str, Any]) -> str:
    """`class_values` has each class's value in `y`, by its label."""
    settings = model.model_dump(exclude=SHARED_SETTINGS, exclude_none=True)
    if model.name == LEAST_SQUARES.criterion and not settings["alpha"]:
        return f"{LEAST_SQUARES.name}()"
    if isinstance(weights := settings.get("class_weight"), dict):
        settings["class_weight"] = {value: weights.get(label, 1.0) for label, value in class_values.items()}
    parameters = {counterpart.parameter(name): value for name, value in settings.items()} | counterpart.implied
    return f"{counterpart.name}({', '.join(f'{name}={value!r}' for name, value in parameters.items())})"
