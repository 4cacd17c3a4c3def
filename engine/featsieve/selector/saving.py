"""A selector as plain, versioned data, so that a pickle names none of featsieve's classes but the selector's own."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from featsieve.criteria import CRITERIA
from featsieve.criteria.base import Criterion
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.migrations import FormatError
from featsieve.migrations.sentences import with_findings
from featsieve.result import Result
from featsieve.selector.cells import Blank
from featsieve.selector.estimators.criterion import CallerEstimator
from featsieve.selector.estimators.layout import Layout
from featsieve.selector.splits import CallerSplits
from featsieve.spec import Spec, Validation
from featsieve.types import Json

FORMAT = 1
"""A change that a new field's default does not cover raises this, and adds a step to `restored`. Releases 0.1.0 and
0.2.0 pickled their objects, and wrote no format."""

_FORMAT_KEY = "featsieve_format"
_AS_STORED: Json = {"extra": "ignore", "context": {"extra": "ignore"}}


class DescribedSpec(Spec):
    """A spec without the caller's objects and rows, which a fitted selector must not carry to wherever it is saved."""

    criterion: Any = None
    """A caller's estimator or splitter is none of those that the schema knows."""


def described(spec: Spec) -> Spec:
    fields = _plain(spec)
    if isinstance(spec.validation, Validation) and spec.validation.folds == 1:
        # The caller gave one split, which no number of folds stands for.
        fields["validation"]["folds"] = None
    return _spec_from(fields)


def stored(attributes: Json) -> Json:
    """From a selector's attributes. The caller's own objects among its parameters stay as they are."""
    state = dict(attributes)
    for name, value in attributes.items():
        if isinstance(value, BaseModel):
            # A parameter means something else with its defaults spelled out.
            state[name] = _plain(value) if name.endswith("_") else _given(value)
        elif isinstance(value, Layout):
            state[name] = _plain(vars(value))
        elif isinstance(value, np.ndarray) and name.endswith("_"):
            state[name] = value.tolist()
    return state | {_FORMAT_KEY: FORMAT}


def restored(state: Json) -> Json:
    """A selector's attributes, from what this release or an earlier one stored."""
    attributes = dict(state) if _FORMAT_KEY in state else _from_objects(state)
    if attributes.pop(_FORMAT_KEY) > FORMAT:
        raise FormatError("this selector")
    readers = {
        "result_": lambda fields: Result.model_validate(fields, **_AS_STORED),
        "table_": lambda fields: TableInfo.model_validate(fields, **_AS_STORED),
        "spec_": _spec_from,
        "support_": lambda flags: np.array(flags, bool),
        "feature_names_in_": lambda names: np.array(names, object),
        "_layout": _layout_from,
    }
    for name, read in readers.items():
        if attributes.get(name) is not None:
            attributes[name] = read(attributes[name])
    return attributes


def _from_objects(state: Json) -> Json:
    """From what 0.1.0 or 0.2.0 pickled."""
    state = stored(state)
    for name in state.keys() & {"result_", "table_"}:
        state[name] = with_findings(state[name])
    return state


def _plain(value: Any) -> Any:
    """Models as dicts of the fields that they hold, which in an earlier release's pickle are not today's."""
    if isinstance(value, BaseModel):
        fields = _plain(vars(value))
        if isinstance(value, CrossValidated) and value.compiled and value.__pydantic_private__:
            # A caller's own scorer leaves only its name.
            fields["scoring"] = value.scoring_name or None
        return fields
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def _given(settings: BaseModel) -> Json:
    fields = {name: value for name, value in vars(settings).items() if name in {*settings.model_fields_set, "name"}}
    return {name: _given(value) if isinstance(value, BaseModel) else value for name, value in fields.items()}


def _spec_from(fields: Json) -> Spec:
    return DescribedSpec.model_validate(fields | {"criterion": _criterion_from(fields["criterion"])}, **_AS_STORED)


def _criterion_from(fields: Json) -> Criterion:
    kind = CRITERIA.get(fields["name"], CallerEstimator)
    callers: Json = {}
    if "scoring" in fields:
        callers["scoring"] = fields["scoring"]
    if "splitter" in fields.get("cv", ()):
        callers["cv"] = CallerSplits.model_validate(fields["cv"], **_AS_STORED)
    others = {name: value for name, value in fields.items() if name not in callers}
    return kind.model_validate(others, **_AS_STORED).model_copy(update=callers)


def _layout_from(fields: Json) -> Layout:
    blanks = None if fields["blanks"] is None else [Blank(*blank) for blank in fields["blanks"]]
    return Layout(fields["names"], fields["library"], blanks, fields["text"])
