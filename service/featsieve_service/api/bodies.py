"""Taking in a request's body, up to a limit."""

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from featsieve.wire.faults import MOST_FAULTS, describe, faults_of
from featsieve.wire.hints import CanRun
from featsieve_service.api.errors import HttpError

Body = TypeVar("Body", bound=BaseModel)

JSON = "application/json"
MOST_JSON_BYTES = 16 * 2**20
# Checking a smaller body takes less time than handing it to a thread.
_SMALL_BYTES = 16 * 2**10


class InvalidBodyError(HttpError):
    """The body is JSON, and not what the call takes."""

    def __init__(self, error: ValidationError, body: Any, can_run: CanRun | None = None) -> None:
        faults = faults_of(error, body, can_run)
        super().__init__(422, describe(faults), faults[:MOST_FAULTS])
        self.error = error
        self.body = body


def media_type(request: Request) -> str:
    """The body's type, without parameters such as its charset."""
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def chunks(request: Request, most_bytes: int, too_large: str) -> AsyncGenerator[bytes]:
    """Refuses before the first byte where the length is declared. Starlette's own limit answers in plain text."""
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise HttpError(413, too_large)
    taken = 0
    async for chunk in request.stream():
        taken += len(chunk)
        if taken > most_bytes:
            raise HttpError(413, too_large)
        yield chunk


async def read_json(request: Request, model: type[Body]) -> tuple[Body, str]:
    """The body, and a form of it in which spacing and the order of keys make no difference.

    Routes call this rather than declare the body, which FastAPI would read before it has checked the API key.
    """
    if media_type(request) != JSON:
        raise HttpError(415, f"Send the body as JSON, with the header Content-Type: {JSON}.")
    too_large = f"The body is over the limit of {MOST_JSON_BYTES:,} bytes. Split it into several requests."
    content = b"".join([chunk async for chunk in chunks(request, MOST_JSON_BYTES, too_large)])
    if len(content) <= _SMALL_BYTES:
        return parse_json(content, model)
    return await asyncio.to_thread(parse_json, content, model)


def parse_json(content: bytes, model: type[Body]) -> tuple[Body, str]:
    """As `read_json`, for a body that has already come."""
    try:
        data = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise HttpError(422, f"The body is not valid JSON: {error}.") from None
    try:
        return model.model_validate(data), json.dumps(data, sort_keys=True)
    except ValidationError as error:
        raise InvalidBodyError(error, data) from None


def described(content: dict[str, tuple[type[BaseModel], dict[str, Any]]]) -> dict[str, Any]:
    """The OpenAPI description of a body, from each media type's model and examples. See `openapi.BODY_MODELS`."""
    types: dict[str, Any] = {}
    for name, (model, examples) in content.items():
        types[name] = {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}
        if examples:
            types[name]["examples"] = examples
    return {"requestBody": {"required": True, "content": types}}
