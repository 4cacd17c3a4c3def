"""/, the reports of jobs and batches, a job's data.csv, and signing in."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated, Any, TypeVar, TypeVarTuple

import anyio
import anyio.to_process
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from featsieve.wire.models import Dataset
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import HttpError, documented_errors
from featsieve_service.api.routes.batches import BatchId
from featsieve_service.api.routes.jobs import JobId
from featsieve_service.pages.offloaded import drawn_job_page, export_columns
from featsieve_service.pages.replies import attachment, page, sign_in_page, site_of
from featsieve_service.pages.visitors import Credentials, Visiting, visitor
from featsieve_service.report.comparison import Entrant
from featsieve_service.report.rendering import batch_page, job_page, render
from featsieve_store.errors import UnknownIdError

Made = TypeVar("Made")
Arguments = TypeVarTuple("Arguments")

router = APIRouter(responses=documented_errors(401, 403, 404, 422, 503))
Download = Annotated[bool, Query(description="As a file to keep: without links to the service, and not live.")]

_RECENT_JOBS, _RECENT_BATCHES = 20, 5
_DRAWERS = anyio.CapacityLimiter(2)
_CSV: dict[int | str, dict[str, Any]] = {
    200: {"description": "The table.", "content": {"text/csv": {"schema": {"type": "string"}}}}
}


@router.get("/v1/jobs/{job_id}/report", tags=["Jobs"], response_class=HTMLResponse, response_description="The page.")
async def get_job_report(caller: Visiting, job_id: JobId, download: Download = False) -> Response:
    """The job as one self-contained HTML page, with plots. While the job runs, the page follows its progress."""
    job = await caller.store.jobs.get(caller.tenant, job_id)
    dataset, site = await _dataset(caller, job.spec.dataset), None if download else site_of(caller.request)
    if job.result:
        html = await _in_process(drawn_job_page, caller.store.redis_url, job, dataset, site)
    else:
        html = await asyncio.to_thread(job_page, job, dataset, None, site)
    return page(html, save_as=f"{job.id}.html" if download else None)


@router.get(
    "/v1/jobs/{job_id}/data.csv",
    tags=["Jobs"],
    response_class=StreamingResponse,
    responses=_CSV | documented_errors(409),
)
async def get_job_data(caller: Visiting, job_id: JobId) -> Response:
    """The dataset cut to the chosen features and the target. Text that a spreadsheet would run gets a `'` before it."""
    job = await caller.store.jobs.get(caller.tenant, job_id)
    if job.result is None:
        advice = "It ended without one" if job.ended else "Wait for it to end, or cancel it to take its best so far"
        raise HttpError(409, f"The job has no subset to cut the dataset to: its state is {job.state}. {advice}.")
    dataset = await _dataset(caller, job.spec.dataset)
    with tempfile.TemporaryDirectory(prefix="featsieve-") as folder:
        path, redis_url = Path(folder, "data.csv"), caller.store.redis_url
        if dataset:
            await _in_process(export_columns, redis_url, dataset.id, job.result.indices, path)
        if not path.exists():
            raise HttpError(404, "The job's dataset has been deleted. Its `result.features` still names the columns.")
        headers = attachment(f"{job.id}.csv") | {"Content-Length": str(path.stat().st_size)}
        # The open file outlives its name, so nothing is left behind however the download ends.
        return StreamingResponse(_blocks(path.open("rb")), media_type="text/csv", headers=headers)


@router.get(
    "/v1/batches/{batch_id}/report", tags=["Batches"], response_class=HTMLResponse, response_description="The page."
)
async def get_batch_report(caller: Visiting, batch_id: BatchId, download: Download = False) -> Response:
    """An HTML page that compares the batch's jobs: J, the gap to the best, evaluations, time and spread over seeds."""
    batch = await caller.store.batches.get(caller.tenant, batch_id)
    jobs = [Entrant.of(job) async for some in caller.store.batches.jobs(caller.tenant, batch) for job in some]
    names = await caller.store.datasets.names(caller.tenant, (job.settings["dataset"] for job in jobs))
    html = await _in_process(batch_page, batch, jobs, names, None if download else site_of(caller.request))
    return page(html, save_as=f"{batch.id}.html" if download else None)


@router.get("/", include_in_schema=False)
async def show_home(request: Request, credentials: Credentials) -> Response:
    try:
        caller = await visitor(request, credentials)
    except HttpError:
        if credentials:
            raise
        return sign_in_page(request, "/", 200)
    jobs = (await caller.store.jobs.page(caller.tenant, _RECENT_JOBS)).items
    batches = (await caller.store.batches.page(caller.tenant, _RECENT_BATCHES)).items
    names = await caller.store.datasets.names(caller.tenant, (job.spec.dataset for job in jobs))
    live, url = not all(job.ended for job in jobs), str(request.base_url).rstrip("/")
    return page(render("home", site_of(request), live, jobs=jobs, batches=batches, names=names, url=url))


async def _dataset(caller: Caller, dataset_id: str) -> Dataset | None:
    """None once it has been deleted, which its jobs outlive."""
    with suppress(UnknownIdError):
        return await caller.store.datasets.get(caller.tenant, dataset_id)
    return None


async def _in_process(function: Callable[[*Arguments], Made], *arguments: *Arguments) -> Made:
    try:
        return await anyio.to_process.run_sync(function, *arguments, cancellable=True, limiter=_DRAWERS)
    except (anyio.BrokenWorkerProcess, MemoryError):
        raise HttpError(503, "The process that made this died, most likely for want of memory. Try again.") from None


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while block := file.read(2**20):
            yield block
