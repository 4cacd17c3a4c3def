"""Holding a reply, or an event stream, until a job or a batch changes."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from fastapi.sse import format_sse_event

from featsieve.wire.models import Batch, Job
from featsieve_store.changes import Changes
from featsieve_store.errors import UNAVAILABLE, UnknownIdError
from featsieve_store.records import Creation, new_ids
from featsieve_store.store import Store

Watched = TypeVar("Watched", Job, Batch)
ById = Callable[[str], Awaitable[Watched]]

_KEEPALIVE_SECONDS = 10
_PACE_SECONDS = 0.4
_SPREAD_SECONDS = 0.2


async def create_and_wait(
    store: Store, creation: Creation, create: ById[Watched], read: ById[Watched], seconds: float
) -> Watched:
    """Creates it under a new id, unless an earlier request with the same idempotency key has, and waits for its end."""
    if earlier := await store.created_before(creation):
        return await until_ended(store.changes, earlier, read, seconds)
    [new_id] = new_ids(creation.kind)
    return await until_ended(store.changes, new_id, read, seconds, create)


async def until_ended(
    changes: Changes, watched_id: str, read: ById[Watched], seconds: float, create: ById[Watched] | None = None
) -> Watched:
    """The job or batch at its end, or after `seconds`. The watch starts before `create`, so no end is missed."""
    with changes.watching(watched_id) as watch:
        latest = await (create or read)(watched_id)
        if latest.id != watched_id:
            # Two requests with one idempotency key raced, and this one lost.
            return await until_ended(changes, latest.id, read, seconds)
        deadline = time.monotonic() + seconds
        while not latest.ended and not changes.closed and (left := deadline - time.monotonic()) > 0:
            await _wait(watch.ended, left)
            watch.ended.clear()
            # Once a job is accepted, the caller must learn its id even if Redis has gone since.
            with suppress(*UNAVAILABLE):
                latest = await read(watched_id)
    return latest


async def _wait(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def job_events(
    changes: Changes, job_id: str, read: Callable[[], Awaitable[Job]], last_seen: int, linked: Callable[[Job], Job]
) -> AsyncIterator[bytes]:
    """Each event is a snapshot, so a stream that resumes or lags needs only the latest."""
    with changes.watching(job_id) as watch, suppress(UnknownIdError):
        while not changes.closed:
            watch.changed.clear()
            watch.ended.clear()
            next_read = time.monotonic() + _PACE_SECONDS
            with suppress(*UNAVAILABLE):
                job = await changes.read_once(job_id, read)
                if job.revision > last_seen:
                    last_seen = job.revision
                    yield format_sse_event(event="progress", id=str(last_seen), data_str=job.progress.model_dump_json())
                if job.ended:
                    whole = linked(job).model_dump_json()
                    yield format_sse_event(event="done", id=str(job.revision + 1), data_str=whole)
                    return
            if await _wait(watch.changed, _KEEPALIVE_SECONDS):
                # Hundreds of streams that all woke at once would hold up other requests.
                await _wait(watch.ended, max(0, next_read - time.monotonic()) + random.uniform(0, _SPREAD_SECONDS))
            else:
                yield format_sse_event(comment="waiting")
