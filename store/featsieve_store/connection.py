"""Calling the Lua functions: from the API's event loop, and from a worker's threads."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any, get_args

import redis
import redis.asyncio

from featsieve.types import Json
from featsieve.wire.models import JobState
from featsieve_store import errors
from featsieve_store.access.address import TIMEOUT_SECONDS, connection_options
from featsieve_store.access.rights import SCRIPT_COMMANDS, all_commands

if TYPE_CHECKING:
    from featsieve_store.broker.app import TaskSender

SECONDS_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, 14400, 86400)

_LUA_FILES = (
    *("records", "queue", "workers", "datasets", "jobs", "batches"),
    *("slices", "webhooks", "sessions", "upkeep", "dispatch"),
)
_REFUSALS = {
    "unknown": errors.UnknownIdError,
    "conflict": errors.ConflictError,
    "full": errors.StorageFullError,
    "busy": errors.TooManyJobsError,
    "reused": errors.KeyReusedError,
    "denied": errors.MissingRightsError,
    "interrupted": errors.InterruptedUploadError,
}
# A timeout covers a whole request or reply. The short one tells that Redis is gone, and bulky calls get the long one.
_BULK_BYTES = 2**16
_BULK_SECONDS = 120


def key(*parts: str) -> str:
    return ":".join(("featsieve", *parts))


class Connection:
    def __init__(self, url: str) -> None:
        self._url = url
        self.redis, self._bulk = (redis.Redis.from_pool(redis.ConnectionPool(**each)) for each in _pool_options(url))
        self._scripts = {flags: self.redis.register_script(source) for flags, source in _sources().items()}

    def call(self, function: str, /, **arguments: object) -> Any:
        text = _encode(arguments)
        with refusing_when_full():
            reply = _decode(self._scripts[_flags(function)](args=[function, text], client=self.client_for(len(text))))
        if reply.get("tickets"):
            self._sender.send(reply["tickets"])
        return reply["value"]

    def client_for(self, request_bytes: int) -> redis.Redis:
        if request_bytes <= _BULK_BYTES:
            return self.redis
        self.redis.ping()
        return self._bulk

    def check_rights(self) -> None:
        self.call("get_rights", commands=all_commands(connection_options(self._url)["db"]))

    @cached_property
    def _sender(self) -> "TaskSender":
        return _task_sender(self._url)


class AsyncConnection:
    def __init__(self, url: str) -> None:
        self.redis, self._bulk = map(_async_client, _pool_options(url))
        self._scripts = {flags: self.redis.register_script(source) for flags, source in _sources().items()}
        self._commands = all_commands(connection_options(url)["db"])
        # Celery's calls block, and no reply needs to wait for them.
        self._sender, self._sending = _task_sender(url), ThreadPoolExecutor(1, "sender")

    async def call(self, function: str, /, **arguments: object) -> Any:
        with refusing_when_full():
            reply = _decode(await self._run(function, _encode(arguments)))
        if reply.get("tickets"):
            self._sending.submit(self._sender.send, reply["tickets"])
        return reply["value"]

    async def check_rights(self) -> None:
        await self.call("get_rights", commands=self._commands)

    async def close(self) -> None:
        await self.redis.aclose()
        await self._bulk.aclose()

    async def _run(self, function: str, text: str) -> Any:
        flags = _flags(function)
        if len(text) <= _BULK_BYTES:
            try:
                return await self._scripts[flags](args=[function, text])
            except redis.TimeoutError:
                # A read may only have had a bulky reply, and is safe to repeat.
                if flags != "no-writes":
                    raise
        await self.redis.ping()
        return await self._scripts[flags](args=[function, text], client=self._bulk)


def _pool_options(url: str) -> tuple[Json, Json]:
    options = connection_options(url)
    return options, options | {"socket_timeout": max(options["socket_timeout"], _BULK_SECONDS)}


def _async_client(options: Json) -> redis.asyncio.Redis:
    options = options | {"connection_class": getattr(redis.asyncio, options["connection_class"].__name__)}
    # Without a bound on the wait for a connection, requests would queue up behind a frozen Redis.
    return redis.asyncio.Redis.from_pool(redis.asyncio.BlockingConnectionPool(timeout=TIMEOUT_SECONDS, **options))


def _task_sender(url: str) -> "TaskSender":
    """The processes that read uploads and draw pages send nothing, and so need not import Celery."""
    from featsieve_store.broker.app import TaskSender

    return TaskSender(url)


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
        local SECONDS_BUCKETS = {{{", ".join(map(repr, SECONDS_BUCKETS))}}}
        local JOB_STATES = {{{", ".join(map(repr, get_args(JobState)))}}}
    """
    body = "\n".join((files("featsieve_store") / "lua" / f"{name}.lua").read_text() for name in _LUA_FILES)
    commands = str(SCRIPT_COMMANDS).replace("[", "{").replace("]", "}")
    return {
        flags: f"#!lua flags={flags}\nlocal COMMANDS = {'nil' if flags == 'no-writes' else commands}{constants}\n{body}"
        for flags in ("", "no-writes", "allow-oom")
    }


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
    if "refused" in decoded:
        raise _REFUSALS[decoded["refused"]](decoded["detail"])
    return decoded
