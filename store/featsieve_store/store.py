"""The store as the API sees it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict

import redis

from featsieve_store.batches import Batches
from featsieve_store.changes import Changes
from featsieve_store.connection import AsyncConnection
from featsieve_store.datasets import Datasets
from featsieve_store.deliveries import fresh_secret
from featsieve_store.errors import RefusedError
from featsieve_store.jobs import Jobs
from featsieve_store.records import Creation
from featsieve_store.sessions import Sessions

logger = logging.getLogger("featsieve.store")


class Store:
    def __init__(self, redis_url: str) -> None:
        self.redis_url = redis_url
        self._connection = AsyncConnection(redis_url)
        self.datasets = Datasets(self._connection)
        self.jobs = Jobs(self._connection, self.datasets)
        self.batches = Batches(self._connection, self.jobs)
        self.changes = Changes(self._connection)
        self.sessions = Sessions(self._connection)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        routines = (self.changes.listen(), self._keep_sweeping(), self._check_durability())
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
        earlier: str | None = (await self._connection.call("repeated", attempt=asdict(creation.attempt))).get("id")
        return earlier

    async def webhook_secret(self, tenant: str) -> str:
        return str(
            (await self._connection.call("webhook_secret", tenant=tenant, fresh_secret=fresh_secret()))["secret"]
        )

    async def statistics(self) -> dict[str, float]:
        return {name: float(value) for name, value in (await self._connection.call("statistics")).items()}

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

    async def _keep_sweeping(self) -> None:
        """Workers sweep too. This one deletes what has expired while no worker is running."""
        last_trouble = ""
        while True:
            try:
                await self._connection.call("sweep")
                last_trouble = ""
            except (redis.RedisError, RefusedError) as error:
                if str(error) != last_trouble:
                    logger.warning("Redis is not usable: %s", error)
                last_trouble = str(error)
            await asyncio.sleep(1)
