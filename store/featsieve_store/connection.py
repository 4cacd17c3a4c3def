"""Calling the Lua functions: from the API's event loop, and from a worker's threads."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import redis
import redis.asyncio

from featsieve.types import Json
from featsieve.wire.models import JobState
from featsieve_store import errors
from featsieve_store.access.address import TIMEOUT_SECONDS, connection_options
from featsieve_store.access.rights import SCRIPT_COMMANDS, all_commands
from featsieve_store.storage.disk import require_room

if TYPE_CHECKING:
    from featsieve_store.broker.app import TaskSender

SECONDS_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, 14400, 86400)

# In the order in which they call each other.
_LUA_FILES = (
    "records",
    "queue",
    "workers",
    "datasets",
    "jobs",
    "batches",
    "slices",
    "webhooks",
    "sessions",
    "upkeep",
    "dispatch",
)
# The script's flags. A full Redis takes nothing new, but lets accepted jobs finish and lets callers read and delete.
_CREATING = ""
_READING = "no-writes"
_CHANGING = "allow-oom"
# Redis has too few replicas to take a write, or is in the middle of a long script. Waiting cures both.
_PASSING_REFUSALS = ("NOREPLICAS", "BUSY")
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
    """The name of one of featsieve's keys in Redis."""
    return ":".join(("featsieve", *parts))


class Connection:
    """Calls that block, for any number of threads."""

    def __init__(self, url: str) -> None:
        self.url = url
        quick, bulk = _pool_options(url)
        self.redis = redis.Redis.from_pool(redis.ConnectionPool(**quick))
        self._bulk = redis.Redis.from_pool(redis.ConnectionPool(**bulk))
        self._scripts = {flags: self.redis.register_script(source) for flags, source in _sources().items()}

    def call(self, function: str, /, **arguments: object) -> Any:
        """Runs one of the Lua functions, and sends the Celery tasks that it asks for."""
        text = _encode(arguments)
        with self.client_for(len(text)) as client:
            reply = _decode(self._scripts[_flags(function)](args=[function, text], client=client))
        if reply.get("tickets"):
            self._sender.send(reply["tickets"])
        return reply["value"]

    @contextmanager
    def client_for(self, request_bytes: int) -> Iterator[redis.Redis]:
        """A client whose timeout suits the request. What Redis refuses is raised in the store's words."""
        try:
            with _in_our_words():
                if request_bytes <= _BULK_BYTES:
                    yield self.redis
                else:
                    self.redis.ping()
                    yield self._bulk
        except errors.DemotedError:
            for client in (self.redis, self._bulk):
                client.connection_pool.update_active_connections_for_reconnect()
                client.connection_pool.disconnect(inuse_connections=False)
            raise

    def check_rights(self) -> None:
        self.call("get_rights", commands=all_commands(connection_options(self.url)["db"]))

    @cached_property
    def _sender(self) -> "TaskSender":
        return _task_sender(self.url)


class AsyncConnection:
    """The same calls for an event loop. Given a folder on Redis's disk, it creates nothing while that is full."""

    def __init__(self, url: str, redis_disk: Path | None = None) -> None:
        quick, bulk = _pool_options(url)
        self.redis = _async_client(quick)
        self._bulk = _async_client(bulk)
        self._disk = redis_disk
        self._scripts = {flags: self.redis.register_script(source) for flags, source in _sources().items()}
        self._commands = all_commands(connection_options(url)["db"])
        self._sender = _task_sender(url)
        # Celery's calls block, and no reply needs to wait for them.
        self._sending = ThreadPoolExecutor(1, "sender")

    async def call(self, function: str, /, **arguments: object) -> Any:
        if _flags(function) == _CREATING:
            require_room(self._disk)
        try:
            with _in_our_words():
                reply = _decode(await self._run(function, _encode(arguments)))
        except errors.DemotedError:
            for client in (self.redis, self._bulk):
                await client.connection_pool.update_active_connections_for_reconnect()  # type: ignore[no-untyped-call]
                await client.connection_pool.disconnect(inuse_connections=False)
            raise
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
                if flags != _READING:
                    raise
        await self.redis.ping()
        return await self._scripts[flags](args=[function, text], client=self._bulk)


def _pool_options(url: str) -> tuple[Json, Json]:
    """For quick calls, and for bulky ones."""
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
def _in_our_words() -> Iterator[None]:
    try:
        yield
    except redis.OutOfMemoryError as error:
        advice = "Delete datasets or jobs, or ask the operator to give Redis more memory"
        raise errors.StorageFullError(f"Redis is out of memory, so nothing was stored. {advice}.") from error
    except (redis.ReadOnlyError, redis.exceptions.MasterDownError) as error:
        raise errors.DemotedError(str(error)) from error
    except redis.ResponseError as error:
        if "MISCONF" in str(error):
            raise errors.StorageFullError("Redis cannot write to its disk. Ask the operator to free some.") from error
        if str(error).startswith(_PASSING_REFUSALS):
            raise redis.ConnectionError(str(error)) from error
        raise


def _flags(function: str) -> str:
    if function.startswith("create_"):
        return _CREATING
    if function.startswith(("get_", "list_")):
        return _READING
    return _CHANGING


@cache
def _sources() -> dict[str, str]:
    """The one script under each of its flags."""
    body = "\n".join((files("featsieve_store") / "lua" / f"{name}.lua").read_text() for name in _LUA_FILES)

    def source(flags: str) -> str:
        commands = "nil" if flags == _READING else _lua_table(SCRIPT_COMMANDS)
        lines = [
            f"#!lua flags={flags}",
            f"local COMMANDS = {commands}",
            f"local SECONDS_BUCKETS = {_lua_table(SECONDS_BUCKETS)}",
            f"local JOB_STATES = {_lua_table(get_args(JobState))}",
            body,
        ]
        return "\n".join(lines)

    return {flags: source(flags) for flags in (_CREATING, _READING, _CHANGING)}


def _lua_table(items: Sequence[object]) -> str:
    return json.dumps(items).replace("[", "{").replace("]", "}")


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
