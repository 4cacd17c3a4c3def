"""What is wrong with a request, field by field, in the same words for the API and the command."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from featsieve.errors import SpecError
from featsieve.types import Model

MOST_FAULTS = 10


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


def faults_of(error: ValidationError | SpecError) -> list[Fault]:
    if isinstance(error, SpecError):
        return [Fault(field=error.field, reason=error.reason)]
    return [fault_of(each) for each in error.errors()]


def fault_of(error: Mapping[str, Any]) -> Fault:
    """From one entry of pydantic's list of errors."""
    return Fault(field=".".join(map(str, error["loc"]))[:200] or "body", reason=_reason(error))


def describe(faults: Sequence[Fault]) -> str:
    detail = "; ".join(f"{fault.field}: {fault.reason.rstrip('.')}" for fault in faults[:MOST_FAULTS]) + "."
    if len(faults) > MOST_FAULTS:
        detail += f" There are {len(faults) - MOST_FAULTS} more."
    return detail


def _reason(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return "there is no such field; /docs lists them"
    if error["type"] == "model_type":
        return "it must be a JSON object"
    return str(error["msg"]).removeprefix("Value error, ")[:1000]
