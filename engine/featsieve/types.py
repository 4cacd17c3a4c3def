"""Type names and the base model that the whole engine shares."""

import base64
import zlib
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WrapValidator,
)

from featsieve.wording import nearest

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Json = dict[str, Any]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

_WORTH_COMPRESSING_BYTES = 4096


def _array_to_json(array: np.ndarray) -> Json:
    packed = zlib.compress(array.tobytes(), 1 if array.nbytes > _WORTH_COMPRESSING_BYTES else 0)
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


def by_name(union: Any, default: str) -> BeforeValidator:
    """For a union of models: a bare name stands for its defaults, and settings without a name for the default's."""
    kinds = {kind.model_fields["name"].default: kind for kind in get_args(union)}

    def expand(value: Any, outer: ValidationInfo) -> Any:
        if isinstance(value, Model):
            return value
        settings = {"name": default, **value} if isinstance(value, dict) else {"name": value}
        name = settings["name"]
        if isinstance(name, str) and name in kinds:
            return kinds[name].from_nested(settings, outer)
        if meant := nearest(str(name), kinds):
            raise ValueError(f"there is no such name; did you mean {meant!r}?")
        raise ValueError(f"the name must be one of {', '.join(kinds)}")

    written: Any = Annotated[union, Field(discriminator="name")] | Literal[tuple(kinds)]
    return BeforeValidator(expand, json_schema_input_type=written)
