"""The store as the API sees it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import redis

from featsieve_store.batches import Batches
from featsieve_store.cells import Cells
from featsieve_store.changes import Changes
from featsieve_store.connection import AsyncConnection, Connection
from featsieve_store.datasets import Datasets
from featsieve_store.deliveries import fresh_secret
from featsieve_store.errors import RefusedError
from featsieve_store.jobs import Jobs
from featsieve_store.records import Creation
from featsieve_store.sessions import Sessions
from featsieve_store.storage.disk import require_room

logger = logging.getLogger("featsieve.store")

_CHORE_SECONDS = 1


class Store:
    """`storage` is where new cells go, and `redis_disk` a folder on the disk that Redis writes to, if it is known."""

    def __init__(self, redis_url: str, storage: str | None = None, redis_disk: Path | None = None) -> None:
        self._disk = redis_disk
        self._connection = AsyncConnection(redis_url, redis_disk)
        self.cells = Cells(Connection(redis_url), storage)
        self.datasets = Datasets(self._connection, self.cells)
        self.jobs = Jobs(self._connection, self.datasets)
        self.batches = Batches(self._connection, self.jobs)
        self.changes = Changes(self._connection)
        self.sessions = Sessions(self._connection)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Runs the store's chores meanwhile."""
        routines = (
            self.changes.listen(),
            self._check_durability(),
            # Workers sweep too. This one deletes what has expired while no worker is running.
            _repeat(lambda: self._connection.call("sweep"), "Redis is not usable"),
            _repeat(lambda: asyncio.to_thread(self.cells.collect), "tables cannot be stored or freed"),
            _repeat(lambda: asyncio.to_thread(self.check_disk), "nothing new is accepted"),
        )
        chores = [asyncio.create_task(routine) for routine in routines]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores, timeout=1)
            await self._connection.close()

    async def created_before(self, creation: Creation) -> str | None:
        """The id of what an earlier request with this idempotency key created."""
        if creation.attempt is None:
            return None
        earlier: str | None = (await self._connection.call("get_repeated", attempt=asdict(creation.attempt))).get("id")
        return earlier

    async def webhook_secret(self, tenant: str) -> str:
        reply = await self._connection.call("webhook_secret", tenant=tenant, fresh_secret=fresh_secret())
        return str(reply["secret"])

    def check_disk(self) -> None:
        """Raises DiskFullError where Redis's disk is known, and is full."""
        require_room(self._disk)

    async def statistics(self) -> dict[str, float]:
        """The figures behind the metrics, by name."""
        return {name: float(value) for name, value in (await self._connection.call("get_statistics")).items()}

    async def ready_workers(self) -> int:
        """How many workers can take a job. Raises where Redis cannot be used in full."""
        await self._connection.check_rights()
        return int((await self.statistics())["workers"])

    async def _check_durability(self) -> None:
        with suppress(redis.RedisError):
            server = await self._connection.redis.info()
            if not server.get("aof_enabled"):
                logger.warning("This Redis loses datasets and jobs when it stops. Set appendonly yes.")
            if server.get("maxmemory_policy", "noeviction") != "noeviction":
                logger.warning("This Redis drops datasets and jobs when it is full. Set maxmemory-policy noeviction.")


async def _repeat(chore: Callable[[], Awaitable[object]], complaint: str) -> None:
    """Logs a trouble once, however long it lasts."""
    last_trouble = ""
    while True:
        try:
            await chore()
            last_trouble = ""
        except (redis.RedisError, RefusedError) as error:
            if str(error) != last_trouble:
                logger.warning("%s: %s", complaint, error)
            last_trouble = str(error)
        await asyncio.sleep(_CHORE_SECONDS)
