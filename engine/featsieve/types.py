"""Type names and the base model that the whole engine shares."""

import base64
import zlib
from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WrapValidator,
)

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Json = dict[str, Any]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _array_to_json(array: np.ndarray) -> Json:
    packed = zlib.compress(array.tobytes(), 1 if array.nbytes > 4096 else 0)
    return {"type": array.dtype.str, "shape": list(array.shape), "data": base64.b64encode(packed).decode()}


def _array_from_json(saved: Json) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(saved["data"])), saved["type"]).reshape(saved["shape"]).copy()


Array = Annotated[np.ndarray, PlainValidator(_array_from_json), PlainSerializer(_array_to_json)]
"""An array in a search's state, which a checkpoint saves bit for bit."""


def must_be(allowed: str) -> WrapValidator:
    """For a union: one message that says what is allowed, in place of one for each of its members."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"it must be {allowed}") from None

    return WrapValidator(check)


class Model(BaseModel):
    """Part of the public schema: unknown fields are refused, and a field's docstring is its description."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @classmethod
    def from_stored(cls, text: str | bytes) -> Self:
        """Read JSON that another release may have written, passing over the fields that this one does not know."""
        return cls.model_validate_json(text, extra="ignore", context={"extra": "ignore"})

    @classmethod
    def from_nested(cls, value: Any, outer: ValidationInfo) -> Self:
        """Read an object inside a validator, as strictly as the model that holds it is being read."""
        return cls.model_validate(value, extra=(outer.context or {}).get("extra"), context=outer.context)
