"""Batches of jobs."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from featsieve.wire.models import Batch, BatchSummary, Job, Page, SkippedJob, Webhook
from featsieve_store.connection import AsyncConnection
from featsieve_store.errors import UnknownIdError
from featsieve_store.jobs import Jobs, NewJob, uploads_used
from featsieve_store.records import Creation, batch_of, batch_summary, page_of, tag_fields

_JOBS_A_CALL = 100


class Entry(NamedTuple):
    """A lone job, or a batch that stands for its jobs."""

    subject: Job | BatchSummary
    datasets: list[str]
    """Of a batch, those of its first job and its last."""


class Work(NamedTuple):
    """A page of entries, and the cursor of the next."""

    entries: list[Entry]
    next: str | None


class Batches:
    """Creates, reads, cancels and deletes batches."""

    def __init__(self, connection: AsyncConnection, jobs: Jobs) -> None:
        self._call = connection.call
        self._jobs = jobs

    async def create(
        self,
        creation: Creation,
        batch_id: str,
        jobs: Sequence[NewJob],
        skipped: Sequence[SkippedJob],
        webhook: Webhook | None,
        tags: dict[str, str],
    ) -> Batch:
        reasons = json.dumps([job.model_dump() for job in skipped])
        record = await self._call(
            "create_batch",
            **creation.arguments(),
            batch={
                "id": batch_id,
                "skipped": reasons,
                **tag_fields(tags, len(reasons)),
                "webhook_url": webhook and str(webhook.url),
            },
            jobs=await asyncio.to_thread(lambda: [job.record() for job in jobs]),
            uploads=uploads_used(jobs),
        )
        return batch_of(record)

    async def get(self, tenant: str, batch_id: str) -> Batch:
        return batch_of(await self._call("get_batch", tenant=tenant, id=batch_id))

    async def jobs(self, tenant: str, batch: Batch) -> AsyncIterator[list[Job]]:
        """The batch's jobs in order, a few at a time."""
        for start in range(0, len(batch.jobs), _JOBS_A_CALL):
            yield await self._jobs.get_many(tenant, batch.jobs[start : start + _JOBS_A_CALL])

    async def page(
        self, tenant: str, limit: int, cursor: str | None = None, tags: Sequence[str] = ()
    ) -> Page[BatchSummary]:
        records = await self._call("list_batches", tenant=tenant, cursor=cursor, count=limit + 1, tags=tags)
        return page_of([batch_summary(record) for record in records], limit)

    async def among_jobs(self, tenant: str, limit: int, cursor: str | None) -> Work:
        """A page of all the jobs, newest first, in which each batch stands for its own."""
        listed = await self._call("list_work", tenant=tenant, cursor=cursor, count=limit)
        items = listed["items"]
        job_ids = [each["job"] for each in items if "job" in each]
        jobs = {job.id: job for job in await self._jobs.get_many(tenant, job_ids)}
        entries = []
        for item in items:
            subject = batch_summary(item["batch"]) if "batch" in item else jobs.get(item["job"])
            # A job may have been deleted since it was listed.
            if subject:
                entries.append(Entry(subject, list(dict.fromkeys(item["datasets"]))))
        return Work(entries, listed.get("next"))

    async def cancel(self, tenant: str, batch_id: str) -> Batch:
        while (left := await self._call("cancel_queued", tenant=tenant, id=batch_id, count=_JOBS_A_CALL))["more"]:
            pass
        for job_id in left["running"]:
            with suppress(UnknownIdError):
                await self._jobs.cancel(tenant, job_id)
        return await self.get(tenant, batch_id)

    async def delete(self, tenant: str, batch_id: str) -> None:
        while (await self._call("delete_members", tenant=tenant, id=batch_id, count=_JOBS_A_CALL))["more"]:
            pass
