"""Runs the jobs of `featsieve submit` on a service."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from featsieve.report.progress import Status
from featsieve.types import Json
from featsieve.wire.models import Batch, Dataset, Job
from featsieve_service.cli.request import STANDARD_INPUT, Request, UsageError
from featsieve_service.cli.runner import Interruption
from featsieve_service.client import Awaited, Client, ServiceError


class RemoteRunner:
    """The `Runner` behind --url."""

    def __init__(self, request: Request, status: Status, interruption: Interruption, url: str, key: str | None) -> None:
        self._request = request
        self._status = status
        self._interruption = interruption
        try:
            self._client = Client(url, key)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._unused_uploads: list[str] = []

    def load(self, file: str) -> Dataset:
        self._status.show(f"Sending {file}")
        options: Json = self._request.reading.model_dump(exclude_defaults=True) | {"ttl": self._request.ttl}
        if file == STANDARD_INPUT:
            dataset = self._client.upload(sys.stdin.buffer.read(), name="stdin", **options)
        else:
            dataset = self._client.upload(file, **options)
        self._unused_uploads.append(dataset.id)
        return dataset

    def run_job(self, body: Json) -> Job:
        def show(job: Job) -> None:
            if job.state == "queued":
                self._status.show("Waiting for a worker")
            else:
                self._status.show_job(job.progress)

        return self._see_through(self._client.submit(**body), show)

    def run_batch(self, bodies: list[Json], others: Json) -> tuple[Batch, list[Job]]:
        def show(batch: Batch) -> None:
            total = len(batch.jobs)
            self._status.show_batch(total - batch.counts["queued"] - batch.counts["running"], total)

        batch = self._see_through(self._client.submit_batch(jobs=bodies, **others), show)
        jobs = {job.id: job for job in self._client.jobs(batch=batch.id)}
        return batch, [jobs[each] for each in batch.jobs if each in jobs]

    def _see_through(self, work: Awaited, show: Callable[[Awaited], None]) -> Awaited:
        self._unused_uploads.clear()
        self._status.note(f"Follow it at {self._client.report_url(work)}")
        with self._interruption.breaking_in():
            self._interruption.check()
            return self._client.wait(work, show)
        self._status.show("Cancelling")
        return self._client.cancel(work)

    def report(self, work: Job | Batch) -> str:
        return self._client.report(work)

    def write_data(self, job: Job, path: Path) -> None:
        path.write_bytes(self._client.data(job))

    def close(self) -> None:
        """A refused job leaves no upload behind."""
        with self._client, suppress(ServiceError):
            for dataset_id in self._unused_uploads:
                self._client.delete_dataset(dataset_id)
