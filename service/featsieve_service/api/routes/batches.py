"""/v1/batches"""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Response

from featsieve.wire.batches import BatchRequest
from featsieve.wire.models import Batch, BatchSummary, Page
from featsieve_service.api import examples
from featsieve_service.api.admission import plan_batch
from featsieve_service.api.bodies import JSON, described, read_json
from featsieve_service.api.dependencies import Calling, Cursor, IdempotencyKey, Limit, TagFilters, WaitSeconds
from featsieve_service.api.errors import documented_errors
from featsieve_service.api.waiting import create_and_wait, until_ended

router = APIRouter(prefix="/v1/batches", tags=["Batches"], responses=documented_errors(401, 403, 422, 503))
BatchId = Annotated[str, Path(description="The batch's id.")]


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
    creation = caller.creation("batch", idempotency_key, fingerprint, order)
    batches = caller.store.batches

    async def create(batch_id: str) -> Batch:
        jobs, skipped = await plan_batch(caller, request)
        return await batches.create(creation, batch_id, jobs, skipped, request.webhook, request.tags)

    read = partial(batches.get, caller.tenant)
    batch = await create_and_wait(caller.store, creation, create, read, wait)
    response.headers["Location"] = caller.location("batch", batch.id)
    return caller.linked(batch)


@router.get("/{batch_id}", responses=documented_errors(404))
async def get_batch(caller: Calling, batch_id: BatchId, wait: WaitSeconds) -> Batch:
    """A batch's state, and how many of its jobs are in each state."""
    read = partial(caller.store.batches.get, caller.tenant)
    return caller.linked(await until_ended(caller.store.changes, batch_id, read, wait))


@router.get("")
async def list_batches(
    caller: Calling, tag: TagFilters, limit: Limit = 50, cursor: Cursor = None
) -> Page[BatchSummary]:
    """Your batches, newest first."""
    page = await caller.store.batches.page(caller.tenant, limit, cursor, tag)
    return Page(items=list(map(caller.linked, page.items)), next=page.next)


@router.post("/{batch_id}/cancel", responses=documented_errors(404))
async def cancel_batch(caller: Calling, batch_id: BatchId) -> Batch:
    """Cancel every job of the batch that has not ended."""
    return caller.linked(await caller.store.batches.cancel(caller.tenant, batch_id))


@router.delete("/{batch_id}", status_code=204, responses=documented_errors(404))
async def delete_batch(caller: Calling, batch_id: BatchId) -> None:
    """Stop a batch, and forget it and its jobs."""
    await caller.store.batches.delete(caller.tenant, batch_id)
