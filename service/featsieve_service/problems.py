"""Every error as an RFC 9457 problem."""

import logging
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from featsieve.errors import SpecError, TableError, TableTooLargeError
from featsieve.types import Model
from featsieve_store import errors

logger = logging.getLogger("featsieve.api")

MEDIA_TYPE = "application/problem+json"
MOST_FAULTS = 10


class Fault(Model):
    """What is wrong with one field."""

    field: str
    """Its place in the request, such as `criterion.neighbors`."""
    reason: str
    """What is wrong, and what is allowed."""


class Problem(Model):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    """Always `about:blank`: the status tells the kind of problem."""
    title: str
    """The status, in words."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause and the mend."""
    errors: list[Fault] = Field(default_factory=list)
    """The fields at fault, where the problem lies in some."""


class ProblemError(Exception):
    def __init__(self, status: int, detail: str, faults: Iterable[Fault] = ()) -> None:
        super().__init__(detail)
        self.status = status
        self.faults = list(faults)


def invalid(faults: list[Fault]) -> ProblemError:
    detail = "; ".join(f"{fault.field}: {fault.reason.rstrip('.')}" for fault in faults[:MOST_FAULTS]) + "."
    if len(faults) > MOST_FAULTS:
        detail += f" There are {len(faults) - MOST_FAULTS} more."
    return ProblemError(422, detail, faults[:MOST_FAULTS])


def faults_of(error: ValidationError | RequestValidationError | SpecError) -> list[Fault]:
    if isinstance(error, SpecError):
        return [Fault(field=error.field, reason=error.reason)]
    # FastAPI starts each place with the part of the request: body, query and so on.
    start = isinstance(error, RequestValidationError)
    return [
        Fault(field=".".join(map(str, fault["loc"][start:]))[:200] or "body", reason=_reason(fault))
        for fault in error.errors()
    ]


def _reason(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        return "there is no such field; /docs lists them"
    if fault["type"] == "model_type":
        return "it must be a JSON object"
    return str(fault["msg"]).removeprefix("Value error, ")[:1000]


_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "1"}}


def problem_response(
    status: int, detail: str, faults: Iterable[Fault] = (), headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=_encodable(detail), errors=list(faults))
    return Response(problem.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


_STATUSES: dict[type[Exception], int] = {
    TableTooLargeError: 413,
    TableError: 422,
    errors.UnknownIdError: 404,
    errors.ConflictError: 409,
    errors.KeyReusedError: 422,
    errors.TooManyJobsError: 429,
    errors.InterruptedUploadError: 503,
    errors.FormatError: 503,
    errors.StorageFullError: 507,
}


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError | SpecError):
        error = invalid(faults_of(error))
    if isinstance(error, ProblemError):
        return problem_response(error.status, str(error), error.faults)
    if isinstance(error, HTTPException):
        return problem_response(error.status_code, _http_detail(request, error), headers=error.headers)
    if isinstance(error, ClientDisconnect):
        return problem_response(400, "The connection closed before the whole body had come.")
    if isinstance(error, redis.RedisError):
        logger.warning("Redis failed a request: %s", error, extra={"request_id": request.state.request_id})
        return problem_response(503, "Redis cannot be used just now. Try again, with the same Idempotency-Key if any.")
    return problem_response(next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), str(error))


def _http_detail(request: Request, error: HTTPException) -> str:
    if error.status_code in (404, 405):
        return f"The API has no {request.method} {request.scope['path'][:200]}. /docs lists what it has."
    return str(error.detail)


def handle_errors(app: FastAPI) -> None:
    kinds = (ProblemError, RequestValidationError, SpecError, HTTPException, ClientDisconnect, redis.RedisError)
    for kind in (*kinds, *_STATUSES):
        app.add_exception_handler(kind, _explain)


_MEANINGS = {
    400: "The request cannot be parsed.",
    401: "The service has API keys, and the request has none of them.",
    403: "The service has no API keys, and the request's Host or Origin is not this machine.",
    404: "No such id, or it is another tenant's.",
    409: "It cannot be done in the present state.",
    413: "The request is past a limit on size.",
    415: "The body is of a type that this call does not take.",
    422: "The request cannot be carried out as it stands.",
    429: "Your quota of unfinished jobs is used up.",
    503: "The service cannot work just now. Try again.",
    507: "Redis, or your share of it, is full. Nothing was stored.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of these errors, for a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}
