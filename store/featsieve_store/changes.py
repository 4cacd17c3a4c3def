"""Waiting for a job or a batch to change. One subscription to Redis wakes every waiting request of a process."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import redis

from featsieve_store.connection import AsyncConnection, key
from featsieve_store.errors import UNAVAILABLE

logger = logging.getLogger("featsieve.store")
Reading = TypeVar("Reading")

_PING_SECONDS = 5
_RECONNECT_SECONDS = 0.25


class Watch:
    """Hints that something is worth reading again. Clear one, then read, then wait for it, and no change is missed."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.ended = asyncio.Event()


class Changes:
    """Passes on what the store announces to the requests that watch for it."""

    def __init__(self, connection: AsyncConnection) -> None:
        self._redis = connection.redis
        self._watches: dict[str, set[Watch]] = {}
        self._readings: dict[str, asyncio.Future[Any]] = {}
        self.closed = False

    @contextmanager
    def watching(self, watched_id: str) -> Iterator[Watch]:
        watch = Watch()
        watches = self._watches.setdefault(watched_id, set())
        watches.add(watch)
        try:
            yield watch
        finally:
            watches.remove(watch)
            if not watches:
                del self._watches[watched_id]
                self._readings.pop(watched_id, None)

    async def read_once(self, watched_id: str, read: Callable[[], Awaitable[Reading]]) -> Reading:
        """Shares one reading between all who watch the id, until it next changes. Check whose id it is first."""
        reading: asyncio.Future[Reading] | None = self._readings.get(watched_id)
        if reading is None or (reading.done() and reading.exception()):
            reading = asyncio.ensure_future(read())
            self._readings[watched_id] = reading
        return await asyncio.shield(reading)

    def close(self) -> None:
        """Tells all who wait to answer with what they have."""
        self.closed = True
        self._wake_all()

    async def listen(self) -> None:
        """Runs until it is cancelled, and subscribes again whenever Redis has been away."""
        last_refusal = ""
        while True:
            try:
                with suppress(*UNAVAILABLE):
                    await self._relay()
            except redis.RedisError as refusal:
                if str(refusal) != last_refusal:
                    logger.warning("Redis refuses to announce changes: %s", refusal)
                last_refusal = str(refusal)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _relay(self) -> None:
        async with self._redis.pubsub() as subscription:
            await subscription.subscribe(key("changes"))
            silent = False
            while True:
                message = await subscription.get_message(timeout=_PING_SECONDS)
                if message is None and silent:
                    # Not even the ping was answered.
                    return
                if subscription.connection and subscription.connection.should_reconnect():
                    # This Redis has been demoted.
                    return
                silent = message is None
                if message is None:
                    await subscription.ping()
                elif message["type"] == "subscribe":
                    # What was published while there was no subscription is lost.
                    self._wake_all()
                elif message["type"] == "message":
                    what, _, changed_id = message["data"].decode().partition(" ")
                    self._wake(changed_id, ended=what == "ended")

    def _wake(self, changed_id: str, ended: bool) -> None:
        self._readings.pop(changed_id, None)
        for watch in self._watches.get(changed_id, ()):
            watch.changed.set()
            if ended:
                watch.ended.set()

    def _wake_all(self) -> None:
        for watched_id in self._watches:
            self._wake(watched_id, ended=True)
