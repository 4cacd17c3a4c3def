"""Jobs, from the API's side."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from cachetools import LRUCache

import featsieve
from featsieve.data.bundled import BUNDLED
from featsieve.data.table import TableInfo
from featsieve.execution.progress import merge, result_so_far
from featsieve.result import Progress
from featsieve.types import Json
from featsieve.wire.models import Job, JobRequest, JobState, Page
from featsieve_store.connection import AsyncConnection
from featsieve_store.datasets import Datasets
from featsieve_store.errors import StorageUnreachableError
from featsieve_store.records import Creation, ending, from_reports, job_of, page_of, tag_fields

Value = TypeVar("Value")

# About what a job's hash and its entries in the indexes take.
_RECORD_BYTES = 1500
_SMALL_BYTES = 100_000
_CACHED_PROGRESSES = 1000


@dataclass(frozen=True)
class NewJob:
    """A request that has been planned, and so can run."""

    id: str
    spec: JobRequest
    dataset_sha256: str
    ttl: int | None

    def record(self) -> Json:
        spec = self.spec.model_dump_json()
        return {
            "id": self.id,
            "spec": spec,
            "dataset": self.spec.dataset,
            "test_dataset": self.spec.test_dataset,
            "sha256": self.dataset_sha256,
            "version": featsieve.__version__,
            "webhook_url": self.spec.webhook and str(self.spec.webhook.url),
            "ttl": self.ttl,
            **tag_fields(self.spec.tags, len(spec) + _RECORD_BYTES),
        }


def uploads_used(jobs: Iterable[NewJob]) -> list[str]:
    """The ids of the jobs' datasets and test sets, but for the built-in ones."""
    used = {dataset for job in jobs for dataset in (job.spec.dataset, job.spec.test_dataset) if dataset}
    return sorted(used.difference(BUNDLED))


class Jobs:
    """Creates, reads, cancels and deletes jobs."""

    def __init__(self, connection: AsyncConnection, datasets: Datasets) -> None:
        self._call = connection.call
        self._datasets = datasets
        self._merged: LRUCache[tuple[str, int], Progress | None] = LRUCache(_CACHED_PROGRESSES)

    async def create(self, creation: Creation, job: NewJob) -> Job:
        arguments = creation.arguments()
        return await self._view(
            await self._call("create_job", **arguments, job=job.record(), uploads=uploads_used([job]))
        )

    async def get(self, tenant: str, job_id: str) -> Job:
        return await self._view(await self._call("get_job", tenant=tenant, id=job_id))

    async def get_many(self, tenant: str, job_ids: Sequence[str]) -> list[Job]:
        """Those of the jobs that still exist, in order. Ask for a hundred or so at a time."""
        return await self._views(await self._call("get_jobs", tenant=tenant, ids=job_ids))

    async def page(
        self,
        tenant: str,
        limit: int,
        cursor: str | None = None,
        state: JobState | None = None,
        dataset: str | None = None,
        batch: str | None = None,
        tags: Sequence[str] = (),
    ) -> Page[Job]:
        filters = {"state": state, "dataset": dataset, "batch": batch, "tags": tags}
        records = await self._call("list_jobs", tenant=tenant, cursor=cursor, count=limit + 1, **filters)
        return page_of(await self._views(records), limit)

    async def cancel(self, tenant: str, job_id: str) -> Job:
        """Ends the job with the best of its saved slices. It needs no worker: running slices can no longer save."""
        record = await self._call("get_job", tenant=tenant, id=job_id)
        info = await self._info(record)
        last = await asyncio.to_thread(_cancellation, record, info) if info else ending("cancelled")
        return job_of(await self._call("cancel_job", tenant=tenant, id=job_id, ending=last))

    async def delete(self, tenant: str, job_id: str) -> None:
        await self._call("delete_job", tenant=tenant, id=job_id)

    async def _view(self, record: Json) -> Job:
        [job] = await self._views([record])
        return job

    async def _views(self, records: Sequence[Json]) -> list[Job]:
        progresses = [await self._progress(record) for record in records]
        size = sum(int(record["bytes"]) for record in records)
        return await _computed(lambda: list(map(job_of, records, progresses)), size)

    async def _progress(self, record: Json) -> Progress | None:
        """A running job's. Merging the reports of many shards takes milliseconds, so it is done once a revision."""
        revision = record["id"], int(record["revision"])
        # While the storage is away, a job can still be read, without its progress.
        with suppress(StorageUnreachableError):
            if revision not in self._merged and (info := await self._info(record)):
                size = sum(map(len, record["reports"]))
                self._merged[revision] = await _computed(lambda: from_reports(merge, record, info), size)
        return self._merged.get(revision)

    async def _info(self, record: Json) -> TableInfo | None:
        """What the job's reports are to be read against, if it has any."""
        if not record.get("reports"):
            return None
        # The job may have ended, and its dataset gone, since the record was read.
        return await self._datasets.find(record["tenant"], record["dataset"])


async def _computed(compute: Callable[[], Value], input_bytes: int) -> Value:
    """A small input holds the event loop for a few milliseconds at most. A large one goes to a thread."""
    return compute() if input_bytes <= _SMALL_BYTES else await asyncio.to_thread(compute)


def _cancellation(record: Json, info: TableInfo) -> Json:
    return ending("cancelled", from_reports(merge, record, info), from_reports(result_so_far, record, info))
