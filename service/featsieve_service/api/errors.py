"""Turns every error into a reply in the format of RFC 9457, problem details."""

import logging
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from featsieve.errors import SpecError, TableError, TableTooLargeError
from featsieve.migrations import FormatError
from featsieve.types import Model
from featsieve.wire.faults import MOST_FAULTS, Fault, InvalidBatchError, describe, fault_of, faults_of
from featsieve_store import errors

logger = logging.getLogger("featsieve.api")

MEDIA_TYPE = "application/problem+json"


class ProblemDetails(Model):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    """Always `about:blank`: the status tells the kind of problem."""
    title: str
    """The status, in words."""
    status: int
    """The HTTP status."""
    detail: str
    """What went wrong, and what to do about it."""
    errors: list[Fault] = Field(default_factory=list)
    """The fields at fault, where the problem lies in some."""


class HttpError(Exception):
    """Ends a request with this status and these words."""

    def __init__(self, status: int, detail: str, faults: Iterable[Fault] = ()) -> None:
        super().__init__(detail)
        self.status = status
        self.faults = list(faults)


def invalid(faults: list[Fault]) -> HttpError:
    """The 422 for these fields."""
    return HttpError(422, describe(faults), faults[:MOST_FAULTS])


_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "1"}}


def error_response(
    status: int, detail: str, faults: Iterable[Fault] = (), headers: Mapping[str, str] | None = None
) -> Response:
    problem = ProblemDetails(
        title=HTTPStatus(status).phrase, status=status, detail=_encodable(detail), errors=list(faults)
    )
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
    errors.MissingRightsError: 503,
    errors.StorageUnreachableError: 503,
    FormatError: 503,
    errors.StorageFullError: 507,
}


REFUSALS: tuple[type[Exception], ...] = (HttpError, RequestValidationError, SpecError, InvalidBatchError, *_STATUSES)
"""The errors whose own words tell a caller what to change."""


def as_http_error(error: Exception) -> HttpError:
    """Of one of `REFUSALS`."""
    if isinstance(error, RequestValidationError):
        # FastAPI starts each location with the part of the request: query, header and so on.
        return invalid([fault_of({**each, "loc": each["loc"][1:]}) for each in error.errors()])
    if isinstance(error, SpecError):
        return invalid(faults_of(error))
    if isinstance(error, InvalidBatchError):
        return HttpError(422, str(error), error.faults[:MOST_FAULTS])
    if isinstance(error, HttpError):
        return error
    return HttpError(next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), str(error))


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, _http_detail(request, error), headers=error.headers)
    if isinstance(error, ClientDisconnect):
        return error_response(400, "The connection closed before the whole body had come.")
    if isinstance(error, redis.RedisError):
        logger.warning("Redis failed a request: %s", error, extra={"request_id": request.state.request_id})
        try:
            request.app.state.store.check_disk()
        except errors.DiskFullError as cause:
            return error_response(507, f"Redis cannot be used. {cause}")
        return error_response(503, "Redis cannot be used just now. Try again, with the same Idempotency-Key if any.")
    refusal = as_http_error(error)
    if isinstance(error, errors.DiskFullError | errors.StorageUnreachableError):
        logger.warning("the storage failed a request: %s", error, extra={"request_id": request.state.request_id})
    return error_response(refusal.status, str(refusal), refusal.faults)


def _http_detail(request: Request, error: HTTPException) -> str:
    if error.status_code in (404, 405):
        return f"The API has no {request.method} {request.scope['path'][:200]}. /docs lists what it has."
    return str(error.detail)


def handle_errors(app: FastAPI) -> None:
    """Makes the application answer every known error as problem details."""
    for kind in (*REFUSALS, HTTPException, ClientDisconnect, redis.RedisError):
        app.add_exception_handler(kind, _explain)


_MEANINGS = {
    400: "The request cannot be parsed.",
    401: "The service has API keys, and the request has none of them.",
    403: (
        "The service has no API keys, and the request's Host or Origin is not this machine. "
        "Or a `source` is outside FEATSIEVE_SOURCES."
    ),
    404: "No such id, or it is another tenant's.",
    409: "It cannot be done in the present state.",
    413: "The request is past a limit on size.",
    415: "The body is of a type that this call does not take.",
    422: "The request cannot be carried out as it stands.",
    429: "Your quota of unfinished jobs is used up.",
    503: "The service cannot work just now. Try again.",
    507: "A disk, Redis's memory or your quota is full. Nothing was stored.",
}


def documented_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of these errors, for a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}
