"""A job's data.csv and a batch's results.csv. Reports link to them, so a browser that has signed in gets them too."""

import json
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import IO, Any

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from featsieve.report.names import data_file, file_name
from featsieve.report.spreadsheets import csv_lines
from featsieve.wire.models import Job
from featsieve_service.api.dependencies import KNOWN_PARAMETERS_ONLY
from featsieve_service.api.errors import HttpError, documented_errors
from featsieve_service.api.routes.batches import BatchId
from featsieve_service.api.routes.jobs import JobId
from featsieve_service.pages.offloaded import export_columns, in_process
from featsieve_service.pages.replies import attachment
from featsieve_service.pages.visitors import Visiting

_BLOCK_BYTES = 2**20
_CSV: dict[int | str, dict[str, Any]] = {
    200: {"description": "The table.", "content": {"text/csv": {"schema": {"type": "string"}}}}
}
router = APIRouter(responses=documented_errors(401, 403, 404, 422, 503))

_COLUMNS: dict[str, Callable[[Job], object]] = {
    "id": lambda job: job.id,
    "state": lambda job: job.state,
    "dataset": lambda job: job.spec.dataset,
    "criterion": lambda job: job.spec.criterion.name,
    "search": lambda job: job.spec.search.name,
    "seed": lambda job: job.spec.seed,
    "size": lambda job: job.result and len(job.result.features),
    "score": lambda job: job.result and job.result.score,
    "validation_score": lambda job: job.result and job.result.validation and job.result.validation.score,
    "guarantee": lambda job: job.result and job.result.guarantee,
    "evaluations": lambda job: job.progress.evaluations,
    "seconds": lambda job: job.result and job.result.seconds,
    "features": lambda job: job.result and json.dumps(job.result.features, ensure_ascii=False),
    "indices": lambda job: job.result and json.dumps(job.result.indices),
    "error": lambda job: job.error and job.error.detail,
    "spec": lambda job: job.spec.model_dump_json(exclude={"webhook"}),
    "tags": lambda job: json.dumps(job.tags, ensure_ascii=False),
}


@router.get(
    "/v1/jobs/{job_id}/data.csv",
    tags=["Jobs"],
    response_class=StreamingResponse,
    responses=_CSV | documented_errors(409),
)
async def get_job_data(caller: Visiting, job_id: JobId) -> Response:
    """The dataset cut to its identifiers, the chosen features and the target. Text that a spreadsheet would run gets a
    `'` before it."""
    job = await caller.store.jobs.get(caller.tenant, job_id)
    if job.result is None:
        advice = "It ended without one" if job.ended else "Wait for it to end, or cancel it to take its best so far"
        raise HttpError(409, f"The job has no subset to cut the dataset to: its state is {job.state}. {advice}.")
    dataset = await caller.store.datasets.find(caller.tenant, job.spec.dataset)
    with tempfile.TemporaryDirectory(prefix="featsieve-") as folder:
        path = Path(folder, "data.csv")
        if dataset:
            await in_process(export_columns, caller.store.cells, dataset.id, job.result.indices, path)
        if not dataset or not path.exists():
            raise HttpError(404, "The job's dataset has been deleted. Its `result.features` still names the columns.")
        headers = attachment(data_file(dataset.name)) | {"Content-Length": str(path.stat().st_size)}
        # The open file outlives its name, so nothing is left behind however the download ends.
        return StreamingResponse(_blocks(path.open("rb")), media_type="text/csv", headers=headers)


@router.get(
    "/v1/batches/{batch_id}/results.csv",
    tags=["Batches"],
    response_class=StreamingResponse,
    responses=_CSV,
    dependencies=KNOWN_PARAMETERS_ONLY,
)
async def get_batch_results(caller: Visiting, batch_id: BatchId) -> Response:
    """One row for each job, in the order of the request, as it stands now."""
    store, tenant = caller.store, caller.tenant
    batch = await store.batches.get(tenant, batch_id)

    async def lines() -> AsyncIterator[str]:
        yield csv_lines([[*_COLUMNS, "dataset_name"]])
        async for jobs in store.batches.jobs(tenant, batch):
            names = await store.datasets.names(tenant, (job.spec.dataset for job in jobs))
            yield csv_lines([*(cell(job) for cell in _COLUMNS.values()), names.get(job.spec.dataset)] for job in jobs)

    first = await store.jobs.get_many(tenant, batch.jobs[:1])
    first_names = await store.datasets.names(tenant, (job.spec.dataset for job in first))
    name = next(iter(first_names.values()), batch.id)
    return StreamingResponse(lines(), media_type="text/csv", headers=attachment(file_name(name, "results.csv")))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while block := file.read(_BLOCK_BYTES):
            yield block
