"""Calling the Lua functions: from the API's event loop, and from a worker's threads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any, get_args

import redis
import redis.asyncio

from featsieve.types import Json
from featsieve.wire.models import JobState
from featsieve_store import broker, errors

SECONDS_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, 14400, 86400)

_LUA_FILES = ("records", "queue", "datasets", "jobs", "batches", "slices", "webhooks", "upkeep", "dispatch")
_REFUSALS = {
    "unknown": errors.UnknownIdError,
    "conflict": errors.ConflictError,
    "full": errors.StorageFullError,
    "busy": errors.TooManyJobsError,
    "reused": errors.KeyReusedError,
    "interrupted": errors.InterruptedUploadError,
}
_CLIENT_OPTIONS: Json = {"socket_timeout": broker.TIMEOUT_SECONDS, "socket_connect_timeout": broker.TIMEOUT_SECONDS}


def key(*parts: str) -> str:
    return ":".join(("featsieve", *parts))


class Connection:
    def __init__(self, url: str) -> None:
        self.redis = redis.Redis.from_url(url, **_CLIENT_OPTIONS)
        self._scripts = {flags: self.redis.register_script(source) for flags, source in _sources().items()}

    def call(self, function: str, /, **arguments: object) -> Any:
        with refusing_when_full():
            return _decode(self._scripts[_flags(function)](args=[function, _encode(arguments)]))


class AsyncConnection:
    def __init__(self, url: str) -> None:
        # Without a bound on the wait for a connection, requests would queue up behind a frozen Redis.
        pool = redis.asyncio.BlockingConnectionPool.from_url(url, timeout=broker.TIMEOUT_SECONDS, **_CLIENT_OPTIONS)
        self.redis = redis.asyncio.Redis.from_pool(pool)
        self._scripts = {flags: self.redis.register_script(source) for flags, source in _sources().items()}

    async def call(self, function: str, /, **arguments: object) -> Any:
        with refusing_when_full():
            return _decode(await self._scripts[_flags(function)](args=[function, _encode(arguments)]))


@contextmanager
def refusing_when_full() -> Iterator[None]:
    try:
        yield
    except redis.ResponseError as error:
        if isinstance(error, redis.OutOfMemoryError):
            advice = "Delete datasets or jobs, or ask the operator to give Redis more memory"
            raise errors.StorageFullError(f"Redis is out of memory, so nothing was stored. {advice}.") from error
        if "MISCONF" in str(error):
            raise errors.StorageFullError("Redis cannot write to its disk. Ask the operator to free some.") from error
        raise


def _flags(function: str) -> str:
    """A full Redis takes nothing new, but lets accepted jobs finish and lets callers read and delete."""
    if function.startswith("create_"):
        return ""
    return "no-writes" if function.startswith(("get_", "list_")) else "allow-oom"


@cache
def _sources() -> dict[str, str]:
    constants = f"""
        local CELERY_QUEUE, CELERY_MESSAGE = '{broker.QUEUE}', [[{broker.turn_message()}]]
        local SECONDS_BUCKETS = {{{", ".join(map(repr, SECONDS_BUCKETS))}}}
        local JOB_STATES = {{{", ".join(map(repr, get_args(JobState)))}}}
    """
    body = "\n".join((files("featsieve_store") / "lua" / f"{name}.lua").read_text() for name in _LUA_FILES)
    return {flags: f"#!lua flags={flags}\n{constants}\n{body}" for flags in ("", "no-writes", "allow-oom")}


def _encode(arguments: Json) -> str:
    return json.dumps(_without_nulls(arguments))


def _without_nulls(value: object) -> object:
    """Lua reads a missing field as nil, but JSON's null as a value that counts as true."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value


def _decode(reply: bytes) -> Any:
    """Lua cannot tell an empty list from an empty object: either comes back as {}."""
    decoded = json.loads(reply.decode(errors="replace"))
    if isinstance(decoded, dict) and "refused" in decoded:
        raise _REFUSALS[decoded["refused"]](decoded["detail"])
    return decoded
