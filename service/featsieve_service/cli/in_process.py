"""Runs the jobs of `featsieve submit` in this process, and describes them as a service would."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import featsieve
from featsieve.data.codec import digest, encode
from featsieve.data.reading import Limits, read_table
from featsieve.data.sources import read_source
from featsieve.data.table import Table
from featsieve.errors import SearchError, SpecError
from featsieve.execution.in_process import MACHINE_MEMORY, InProcessJob
from featsieve.machine import usable_cores
from featsieve.planning.plan import plan
from featsieve.report.progress import Status
from featsieve.result import Progress, Result
from featsieve.types import Json
from featsieve.warmup import warm, warm_for
from featsieve.wire.batches import plan_jobs, read_jobs
from featsieve.wire.models import Batch, Dataset, Job, JobError, JobRequest, JobState
from featsieve_service.cli.answer import report_of
from featsieve_service.cli.compiling import CompilingNotice
from featsieve_service.cli.request import STANDARD_INPUT, Request, UsageError
from featsieve_service.cli.runner import Interruption

_BATCH_ID = "batch_local"
_TABLE_ID = "file"
_TEST_SET_ID = "test"
# A job that has yet to end must not count as ended.
_NEARLY_DONE = 0.99


class InProcessRunner:
    """The `Runner` that needs no service."""

    def __init__(self, request: Request, status: Status, interruption: Interruption) -> None:
        self._request = request
        self._status = status
        self._interruption = interruption
        self._datasets: dict[str, Dataset] = {}
        self._tables: dict[str, Table] = {}
        self._jobs: list[Job] = []
        self._cores = request.cores or usable_cores()
        self._notice = CompilingNotice(status)

    def load(self, file: str) -> Dataset:
        if file == STANDARD_INPUT:
            name = "stdin"
            table = read_table(sys.stdin.buffer.read(), name, self._request.reading, _limits())
        else:
            name = os.fsencode(Path(file).name or file).decode(errors="replace")
            self._status.show(f"Reading {name}")
            table = read_source(file, self._request.reading, _limits())
            if table.info.source and Path(file).is_file():
                # A service gets such a file as an upload, and its hash must be the same here.
                table.info.source.address = None
        parts = encode(table)
        dataset = Dataset(
            id=_TEST_SET_ID if self._datasets else _TABLE_ID,
            name=name,
            sha256=digest(parts),
            bytes=sum(map(len, parts)),
            created_at=None,
            expires_at=None,
            **dict(table.info),
        )
        self._datasets[dataset.id] = dataset
        self._tables[dataset.id] = table
        return dataset

    def run_job(self, body: Json) -> Job:
        return self._run(self._planned(JobRequest.model_validate(body)), self._status.show_job)

    def run_batch(self, bodies: list[Json], others: Json) -> tuple[Batch, list[Job]]:
        _refuse_webhook(others["webhook"])
        created = datetime.now(UTC)
        specs, skipped = plan_jobs(read_jobs(bodies, others["tags"]), self._planned, others["skip_invalid"])

        def show(progress: Progress) -> None:
            self._status.show_batch(len(self._jobs) + min(progress.fraction, _NEARLY_DONE), len(specs))

        for spec in specs:
            self._jobs.append(self._run(spec, show, _BATCH_ID))
        batch = Batch(
            id=_BATCH_ID,
            state="finished",
            counts={state: sum(job.state == state for job in self._jobs) for state in get_args(JobState)},
            created_at=created,
            finished_at=datetime.now(UTC),
            webhook=None,
            jobs=[job.id for job in self._jobs],
            skipped=skipped,
            tags=others["tags"],
        )
        return batch, self._jobs

    def _planned(self, spec: JobRequest) -> JobRequest:
        _refuse_webhook(spec.webhook)
        if spec.test_dataset and not self._request.test_file:
            raise SpecError("validation.dataset", "only a service has datasets; give the test set with --test FILE")
        return plan(spec, self._datasets[spec.dataset], self._datasets.get(_TEST_SET_ID), MACHINE_MEMORY).spec

    def _run(self, spec: JobRequest, show: Callable[[Progress], None], batch: str | None = None) -> Job:
        started = datetime.now(UTC)
        progress = Progress()
        running: InProcessJob | None = None
        result: Result | None = None
        error: JobError | None = None

        def on_progress(latest: Progress) -> None:
            nonlocal progress
            progress = latest
            show(latest)
            self._interruption.check()

        with self._interruption.breaking_in():
            on_progress(Progress())
            if batch:
                warm()  # A batch compares its jobs' times, which must not include loading kernels.
            warm_for(spec)
            running = InProcessJob(spec, self._tables[spec.dataset], self._tables.get(_TEST_SET_ID), self._cores)
            try:
                result = running.run(on_progress)
            except SearchError as failure:
                error = JobError(detail=str(failure))
            except MemoryError:
                error = JobError(detail="The search ran out of memory. Use fewer rows or features.")
        state: JobState = "cancelled"
        if result:
            state = "succeeded"
            progress = Progress.of_finished(result)
        elif error:
            state = "failed"
        elif running:
            result = running.result_so_far()
        return Job(
            id=f"job_local_{len(self._jobs)}",
            state=state,
            result=result,
            error=error,
            progress=progress,
            spec=spec,
            created_at=started,
            started_at=started if running else None,
            finished_at=datetime.now(UTC),
            batch=batch,
            tags=spec.tags,
            dataset_sha256=self._datasets[spec.dataset].sha256,
            version=featsieve.__version__,
            revision=0,
            webhook=None,
        )

    def report(self, work: Job | Batch) -> str:
        from featsieve.report.rendering import report_page
        from featsieve_service.pages.batches.comparison import Entrant
        from featsieve_service.pages.rendering import batch_page, job_page

        dataset = self._datasets[_TABLE_ID]
        if isinstance(work, Batch):
            return batch_page(work, [Entrant.of(job) for job in self._jobs], {dataset.id: dataset.name})
        if work.result is None:
            return job_page(work, dataset)
        report = report_of(work, dataset, self._datasets.get(_TEST_SET_ID), None)
        return report_page(replace(report, table=self._tables[dataset.id]))

    def write_data(self, job: Job, path: Path) -> None:
        from featsieve.report.export import write_chosen_columns

        assert job.result
        write_chosen_columns(self._tables[job.spec.dataset], job.result.indices, path)

    def close(self) -> None:
        self._notice.close()


def _refuse_webhook(webhook: object) -> None:
    if webhook:
        raise SpecError("webhook", "only a service calls webhooks; give --url, or leave it out")


def _limits() -> Limits:
    """The service's own, read as it reads them. That takes a while to import, and few people set any."""
    if not any(f"FEATSIEVE_MAX_{name.upper()}" in os.environ for name in Limits.model_fields):
        return Limits()
    from featsieve_service.settings import StartError, load_settings

    try:
        return load_settings().table_limits()
    except StartError as error:
        raise UsageError(str(error)) from None
