"""What is wrong with a request, field by field, in the same words for the API, the command and the selector."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from featsieve.errors import SpecError
from featsieve.types import Model
from featsieve.wire.hints import about_unknown, example_for, model_named

MOST_FAULTS = 10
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


def faults_of(error: ValidationError | SpecError, given: Any = None) -> list[Fault]:
    """`given` is what was refused. It tells which criterion or search a setting was meant for."""
    if isinstance(error, SpecError):
        return [Fault(field=error.field, reason=error.reason)]
    root = model_named(error.title)
    # Only the first few are ever shown, and a hint takes a while.
    return [fault_of(each, root if place < MOST_FAULTS else None, given) for place, each in enumerate(error.errors())]


def fault_of(error: Mapping[str, Any], root: type[Model] | None = None, given: Any = None) -> Fault:
    """From one entry of pydantic's list of errors."""
    return Fault(field=".".join(map(str, error["loc"]))[:200] or "body", reason=_reason(error, root, given))


def describe(faults: Sequence[Fault]) -> str:
    detail = "; ".join(f"{fault.field}: {fault.reason.rstrip('.')}" for fault in faults[:MOST_FAULTS])
    detail += "" if detail.endswith("?") else "."
    if len(faults) > MOST_FAULTS:
        detail += f" There are {len(faults) - MOST_FAULTS} more."
    return detail


def _reason(error: Mapping[str, Any], root: type[Model] | None, given: Any) -> str:
    if error["type"] == "extra_forbidden":
        return about_unknown(root, error["loc"], error["input"], given) if root else "there is no such field"
    reason = _PLAINER.get(error["type"]) or str(error["msg"]).removeprefix("Value error, ")[:1000]
    reason = reason.replace("Input should be", "it must be", 1)
    example = example_for(root, error["loc"], given)
    wants_example = reason.startswith("it must be") and error["type"] != "literal_error" and "such as" not in reason
    return f"{reason}, such as {example}" if example and wants_example else reason
