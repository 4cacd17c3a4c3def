"""What is wrong with a request, field by field, in the same words for the API, the command and the selector."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from featsieve.errors import SpecError
from featsieve.types import Model
from featsieve.wire.hints import CanRun, Hints
from featsieve.wire.schema import FieldPath, model_named
from featsieve.wording import nearest

MOST_FAULTS = 10
_LONGEST_FIELD = 200
_LONGEST_REASON = 1000
_PLAINER = {
    "missing": "it must be given",
    "list_type": "it must be a list",
    "string_type": "it must be text",
    **dict.fromkeys(("model_type", "dict_type"), "it must be a JSON object"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "it must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "it must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "it must be true or false"),
}


class Fault(Model):
    """What is wrong with one field."""

    field: str
    """Its place in the request, such as `criterion.neighbors`."""
    reason: str
    """What is wrong, and what is allowed."""


class InvalidBatchError(ValueError):
    """The batch is refused as a whole."""

    def __init__(self, detail: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.faults = list(faults)


def faults_of(error: ValidationError | SpecError, given: Any = None, can_run: CanRun | None = None) -> list[Fault]:
    """`given` is what was refused. With it and `can_run`, a hint is tried before it is shown."""
    if isinstance(error, SpecError):
        return [Fault(field=error.field, reason=error.reason)]
    # Only the first few are ever shown, and a hint takes a while.
    errors = error.errors()
    shown = errors[:MOST_FAULTS]
    root = model_named(error.title)
    hints = Hints(root, given, map(_path_of, shown), can_run) if root else None
    return [*(fault_of(each, hints) for each in shown), *map(fault_of, errors[MOST_FAULTS:])]


def fault_of(error: Mapping[str, Any], hints: Hints | None = None) -> Fault:
    """From one entry of pydantic's list of errors."""
    return Fault(field=".".join(_path_of(error))[:_LONGEST_FIELD] or "body", reason=_reason(error, hints))


def describe(faults: Sequence[Fault]) -> str:
    """The first few, as one sentence."""
    detail = "; ".join(f"{fault.field}: {fault.reason.rstrip('.')}" for fault in faults[:MOST_FAULTS])
    if not detail.endswith("?"):
        detail += "."
    if len(faults) > MOST_FAULTS:
        detail += f" There are {len(faults) - MOST_FAULTS} more."
    return detail


def _path_of(error: Mapping[str, Any]) -> FieldPath:
    return tuple(map(str, error["loc"]))


def _reason(error: Mapping[str, Any], hints: Hints | None) -> str:
    if error["type"] == "extra_forbidden":
        return hints.about_unknown(_path_of(error), error["input"]) if hints else "there is no such field"
    reason = _PLAINER.get(error["type"]) or str(error["msg"]).removeprefix("Value error, ")[:_LONGEST_REASON]
    reason = reason.replace("Input should be", "it must be", 1)
    if error["type"] == "literal_error":
        meant = nearest(str(error["input"]), re.findall(r"'(\w+)'", error["ctx"]["expected"]))
        return f"there is no such choice; did you mean {meant!r}?" if meant else reason
    wants_example = reason.startswith("it must be") and "such as" not in reason
    if hints and wants_example and (example := hints.example(_path_of(error), error["input"])):
        return f"{reason}, such as {example}"
    return reason
