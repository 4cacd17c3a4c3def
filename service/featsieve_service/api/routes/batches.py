"""/v1/batches"""

import json
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Response
from starlette.responses import StreamingResponse

from featsieve.wire.batches import BatchRequest
from featsieve.wire.models import Batch, BatchSummary, Job, Page
from featsieve_service.api import examples
from featsieve_service.api.admission import plan_batch
from featsieve_service.api.bodies import JSON, described, read_json
from featsieve_service.api.dependencies import Calling, Cursor, IdempotencyKey, Limit, TagFilters, WaitSeconds
from featsieve_service.api.errors import documented_errors
from featsieve_service.api.waiting import create_and_wait, until_ended
from featsieve_service.spreadsheets import csv_lines

router = APIRouter(prefix="/v1/batches", tags=["Batches"], responses=documented_errors(401, 403, 422, 503))
BatchId = Annotated[str, Path(description="The batch's id.")]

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


@router.post(
    "",
    status_code=202,
    response_description="The jobs are queued. `Location` says where to follow them.",
    responses=documented_errors(404, 413, 415, 429, 507),
    openapi_extra=described({JSON: (BatchRequest, examples.BATCHES)}),
)
async def submit_batch(
    caller: Calling, response: Response, wait: WaitSeconds, idempotency_key: IdempotencyKey = None
) -> Batch:
    """Queue up to 10,000 jobs, as a list or as a grid. All are accepted or none, unless `skip_invalid` is set."""
    request, fingerprint = await read_json(caller.request, BatchRequest)
    order = ",".join(request.grid) if request.grid else None
    creation, batches = caller.creation("batch", idempotency_key, fingerprint, order), caller.store.batches

    async def create(batch_id: str) -> Batch:
        jobs, skipped = await plan_batch(caller, request)
        return await batches.create(creation, batch_id, jobs, skipped, request.webhook, request.tags)

    read = partial(batches.get, caller.tenant)
    batch = await create_and_wait(caller.store, creation, create, read, wait)
    response.headers["Location"] = caller.location("batch", batch.id)
    return batch


@router.get("/{batch_id}", responses=documented_errors(404))
async def get_batch(caller: Calling, batch_id: BatchId, wait: WaitSeconds) -> Batch:
    """A batch's state, and how many of its jobs are in each state."""
    read = partial(caller.store.batches.get, caller.tenant)
    return await until_ended(caller.store.changes, batch_id, read, wait)


@router.get("")
async def list_batches(
    caller: Calling, tag: TagFilters, limit: Limit = 50, cursor: Cursor = None
) -> Page[BatchSummary]:
    """Your batches, newest first."""
    return await caller.store.batches.page(caller.tenant, limit, cursor, tag)


@router.get(
    "/{batch_id}/results.csv",
    response_class=StreamingResponse,
    responses={
        200: {"description": "The table.", "content": {"text/csv": {"schema": {"type": "string"}}}},
        **documented_errors(404),
    },
)
async def get_batch_results(caller: Calling, batch_id: BatchId) -> Response:
    """One row for each job, in the order of the request, as it stands now."""
    batch = await caller.store.batches.get(caller.tenant, batch_id)

    async def lines() -> AsyncIterator[str]:
        yield csv_lines([[*_COLUMNS, "dataset_name"]])
        async for jobs in caller.store.batches.jobs(caller.tenant, batch):
            names = await caller.store.datasets.names(caller.tenant, (job.spec.dataset for job in jobs))
            yield csv_lines([*(cell(job) for cell in _COLUMNS.values()), names.get(job.spec.dataset)] for job in jobs)

    attachment = {"Content-Disposition": f'attachment; filename="{batch.id}.csv"'}
    return StreamingResponse(lines(), media_type="text/csv", headers=attachment)


@router.post("/{batch_id}/cancel", responses=documented_errors(404))
async def cancel_batch(caller: Calling, batch_id: BatchId) -> Batch:
    """Cancel every job of the batch that has not ended."""
    return await caller.store.batches.cancel(caller.tenant, batch_id)


@router.delete("/{batch_id}", status_code=204, responses=documented_errors(404))
async def delete_batch(caller: Calling, batch_id: BatchId) -> None:
    """Stop a batch, and forget it and its jobs."""
    await caller.store.batches.delete(caller.tenant, batch_id)
