"""The few lines of scikit-learn that rebuild a job's model on its chosen columns.

A user's text enters the code only through `repr`, and never a comment, so it stays text.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.columns.encoding import RARE_SHARE, has_many_levels, shows_gaps
from featsieve.data.table import Feature, TableInfo
from featsieve.report.spreadsheets import guard_cell
from featsieve.result import Result
from featsieve.spec import Spec, Validation
from featsieve.types import Json

_LINE = 100
_MODULES = {
    "lightgbm": "LGBMClassifier LGBMRegressor",
    "sklearn.base": "clone",
    "sklearn.compose": "make_column_transformer",
    "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "sklearn.ensemble": "GradientBoostingClassifier GradientBoostingRegressor RandomForestClassifier "
    "RandomForestRegressor",
    "sklearn.impute": "SimpleImputer",
    "sklearn.linear_model": "LinearRegression LogisticRegression Ridge",
    "sklearn.model_selection": "KFold StratifiedKFold",
    "sklearn.naive_bayes": "GaussianNB",
    "sklearn.neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "sklearn.pipeline": "Pipeline",
    "sklearn.preprocessing": "OneHotEncoder OrdinalEncoder StandardScaler TargetEncoder",
    "sklearn.svm": "SVC",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
    "sklearn.utils": "_safe_indexing",
}
# {} stands for Classifier or Regressor.
_ESTIMATORS = {
    "knn": "KNeighbors{}",
    "lda": "LinearDiscriminantAnalysis",
    "qda": "QuadraticDiscriminantAnalysis",
    "linear": "Ridge",
    "naive_bayes": "GaussianNB",
    "logistic": "LogisticRegression",
    "svm": "SVC",
    "tree": "DecisionTree{}",
    "random_forest": "RandomForest{}",
    "gradient_boosting": "GradientBoosting{}",
    "lightgbm": "LGBM{}",
}
_TREES = ("tree", "random_forest", "gradient_boosting")
_NOT_THE_ESTIMATORS = {"name", "scale", "scoring", "cv", "positive_class", "cost_matrix"}
_RENAMED = {"neighbors": "n_neighbors", "seed": "random_state"}
_IMPLIED: dict[str, Json] = {
    "qda": {"solver": "eigen"},
    "logistic": {"tol": 1e-8, "max_iter": 10_000},
    "lightgbm": {"subsample_freq": 1, "verbose": -1},
}
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|#.*""")


class SelectorData(NamedTuple):
    """The table is the `X` and `y` that a selector was given."""

    places: list[int]
    """Of the chosen columns in X."""


def model_code(spec: Spec, result: Result, info: TableInfo, source: str | SelectorData) -> str | None:
    """`source` may be the name of the job's data.csv. None where the job had no model, or chose no feature."""
    model = (spec.validation.classifier if isinstance(spec.validation, Validation) else None) or spec.criterion
    if not isinstance(model, CrossValidated) or not result.features:
        return None
    if isinstance(source, SelectorData) and not model.compiled:
        return _with_imports(list(_own_estimator(model, source, info)))
    chosen = set(result.features)
    features = [each for each in info.features if each.name in chosen]
    loading = _from_file(source, features, info) if isinstance(source, str) else _from_selector(source, info)
    listed = _assigned("features", [each.name for each in features])
    return _with_imports([listed, *loading, *_dates(features), "", *_fitting(model, features, info)])


def _with_imports(lines: Sequence[str]) -> str:
    body = "\n".join(lines)
    used = set(re.findall(r"\w+", _STRING.sub("", body)))
    imports = ["import pandas as pd"] * ("pd" in used) + [
        f"from {module} import {', '.join(own)}"
        for module, names in _MODULES.items()
        if (own := [name for name in names.split() if name in used])
    ]
    return "\n".join([*imports, "", body, ""])


def _assigned(variable: str, names: Sequence[str]) -> str:
    if len(line := f"{variable} = {list(names)!r}") <= _LINE:
        return line
    lines = ["   "]
    for name in map(repr, names):
        if lines[-1].strip() and len(lines[-1]) + len(name) + 2 > _LINE:
            lines.append("   ")
        lines[-1] += f" {name},"
    return "\n".join([f"{variable} = [", *lines, "]"])


def _has_whole_labels(info: TableInfo) -> bool:
    return all(re.fullmatch("0|-?[1-9][0-9]{0,14}", each.label) for each in info.classes)


def _from_file(file: str, features: Sequence[Feature], info: TableInfo) -> Iterator[str]:
    text = [each.name for each in features if each.kind == "categorical"]
    as_text = text + [info.target] * (not _has_whole_labels(info))
    types = ", ".join(f"{guard_cell(name)!r}: str" for name in as_text)
    options = f",\n    dtype={{{types}}}, keep_default_na=False, na_values=[''],\n" if as_text else ""
    yield "table = pd.read_csv(" + "\n    " * bool(options) + f"{file!r}{options})"
    columns = [*(each.name for each in features), info.target, info.row_weight or ""]
    if guarded := {guard_cell(name): name for name in columns if guard_cell(name) != name}:
        yield f"table = table.rename(columns={guarded!r})"
    if text or any(guard_cell(each.label) != each.label for each in info.classes):
        yield "# The file has an apostrophe before any text that a spreadsheet would run."
        yield r"""table = table.replace(r"^'(?=[\t\r\n]|\s*[-=+@])", '', regex=True)"""
    yield f"chosen, y = table[features], table[{info.target!r}]"
    if info.row_weight:
        yield f"weights = table[{info.row_weight!r}]"


def _from_selector(source: SelectorData, info: TableInfo) -> Iterator[str]:
    cells = f"X.tocsc()[:, {source.places}].toarray()" if info.nonzeros else f"pd.DataFrame(X).iloc[:, {source.places}]"
    yield f"chosen = {f'pd.DataFrame({cells})' if info.nonzeros else cells}.set_axis(features, axis=1)"
    if info.row_weight:
        yield _selector_weights(info)


def _selector_weights(info: TableInfo) -> str:
    return f"weights = {f'X[{info.row_weight!r}]' if info.row_weight in info.identifiers else 'sample_weight'}"


def _own_estimator(model: CrossValidated, source: SelectorData, info: TableInfo) -> Iterator[str]:
    """A caller's estimator takes the columns as they came."""
    yield f"chosen = _safe_indexing(X, {source.places}, axis=1)"
    yield "model = clone(selector.criterion)"
    if not info.row_weight:
        yield "model.fit(chosen, y)"
        return
    yield _selector_weights(info)
    if getattr(model, "estimator", "").startswith("Pipeline("):
        yield "model.fit(chosen, y, **{model.steps[-1][0] + '__sample_weight': weights})"
    else:
        yield "model.fit(chosen, y, sample_weight=weights)"


def _dates(features: Sequence[Feature]) -> Iterator[str]:
    for each in features:
        if each.kind == "date":
            column = f"chosen[{each.name!r}]"
            since = f"(pd.to_datetime({column}, utc=True) - pd.Timestamp(0, tz='UTC'))"
            yield f"{column} = {f'pd.to_timedelta({column})' if each.duration else since}.dt.total_seconds()"


def _fitting(model: CrossValidated, features: Sequence[Feature], info: TableInfo) -> Iterator[str]:
    text, arguments = [each.name for each in features if each.kind == "categorical"], ["chosen", "y"]
    native = model.name == "lightgbm"
    if native:
        # It also gets plain arrays this way, and it refuses many names that a frame may have.
        encoders = {"OrdinalEncoder(handle_unknown='use_encoded_value', unknown_value=-1)": text}
        arguments += [f"model__categorical_feature={list(range(len(text)))}"] * bool(text)
    else:
        encoders = _encoders(features, info)
    steps = {}
    if native or any(encoders.values()):
        parts = "".join(f"    ({encoder}, {names!r}),\n" for encoder, names in encoders.items() if names)
        yield f"columns = make_column_transformer(\n{parts}    remainder='passthrough',\n)"
        steps["columns"] = "columns"
    if not native and any(each.missing and each.kind != "categorical" for each in features):
        steps["gaps"] = "SimpleImputer(strategy='median')"
    if model.scale == "standard" and not native and model.name not in _TREES:
        steps["scale"] = "StandardScaler()"
    steps["model"] = _estimator(model, info)
    if model.name in _TREES:
        yield "# scikit-learn makes other random draws than featsieve, so its trees are alike but not the same."
    yield "model = Pipeline(["
    yield from (f"    ({name!r}, {step})," for name, step in steps.items())
    yield "])"
    yield f"model.fit({', '.join(arguments + ['model__sample_weight=weights'] * bool(info.row_weight))})"


def _encoders(features: Sequence[Feature], info: TableInfo) -> dict[str, list[str]]:
    """Each with the columns that it takes."""
    folds = f"{'Stratified' * bool(info.classes)}KFold(5, shuffle=True, random_state=0)"
    target = {0: "continuous", 2: "binary"}.get(len(info.classes), "multiclass")
    text = [each for each in features if each.kind == "categorical"]
    return {
        f"OneHotEncoder(min_frequency={RARE_SHARE}, handle_unknown='infrequent_if_exist', sparse_output=False)": [
            each.name for each in text if not has_many_levels(each)
        ],
        f"TargetEncoder(target_type={target!r}, cv={folds})": [each.name for each in text if has_many_levels(each)],
        "SimpleImputer(strategy='median', add_indicator=True)": [
            each.name for each in features if shows_gaps(each, info.rows)
        ],
    }


def _estimator(model: CrossValidated, info: TableInfo) -> str:
    settings = model.model_dump(exclude=_NOT_THE_ESTIMATORS, exclude_none=True) | _IMPLIED.get(model.name, {})
    if model.name == "linear" and not settings["alpha"]:
        return "LinearRegression()"
    if isinstance(weights := settings.get("class_weight"), dict):
        spelled = int if _has_whole_labels(info) else str
        settings["class_weight"] = {spelled(each.label): weights.get(each.label, 1.0) for each in info.classes}
    arguments = ", ".join(f"{_RENAMED.get(name, name)}={value!r}" for name, value in settings.items())
    return f"{_ESTIMATORS[model.name].format('Classifier' if info.classes else 'Regressor')}({arguments})"
