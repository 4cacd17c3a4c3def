"""/v1/jobs and /v1/estimates"""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Response
from fastapi.sse import EventSourceResponse
from starlette.responses import StreamingResponse

from featsieve.planning.plan import Estimate
from featsieve.wire.models import Job, JobRequest, JobState, JobSummary, Page
from featsieve_service.api import examples
from featsieve_service.api.admission import new_job, plan_one, read_job
from featsieve_service.api.bodies import JSON, described
from featsieve_service.api.dependencies import Calling, Cursor, IdempotencyKey, Limit, TagFilters, WaitSeconds
from featsieve_service.api.errors import documented_errors
from featsieve_service.api.waiting import create_and_wait, job_events, until_ended

router = APIRouter(prefix="/v1", tags=["Jobs"], responses=documented_errors(401, 403, 422, 503))
JobId = Annotated[str, Path(description="The job's id.")]
InState = Annotated[JobState | None, Query(description="Only jobs in this state.")]
OnDataset = Annotated[str | None, Query(description="Only jobs on this dataset.")]
OfBatch = Annotated[str | None, Query(description="Only jobs of this batch.")]
_JOB_BODY = described({JSON: (JobRequest, examples.JOBS)})
_EVENT = {
    "type": "object",
    "properties": {
        "event": {"enum": ["progress", "done"], "description": "`done` is the last."},
        "id": {"type": "string", "description": "Send it as `Last-Event-ID` to resume."},
        "data": {"type": "string", "description": "JSON: a Progress or, for `done`, a Job."},
    },
}


@router.post(
    "/jobs",
    status_code=202,
    response_description="The job is queued or running. `Location` says where to follow it.",
    responses={201: {"model": Job, "description": "The job has ended."}, **documented_errors(404, 413, 415, 429, 507)},
    openapi_extra=_JOB_BODY,
)
async def submit_job(
    caller: Calling, response: Response, wait: WaitSeconds, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queue a search for the best subset of a dataset's features. With `Prefer: wait=30` the reply holds the result."""
    request, fingerprint = await read_job(caller)
    creation = caller.creation("job", idempotency_key, fingerprint)
    jobs = caller.store.jobs

    async def create(job_id: str) -> Job:
        plan, datasets = await plan_one(caller, request)
        return await jobs.create(creation, new_job(job_id, plan.spec, datasets, caller.settings))

    job = await create_and_wait(caller.store, creation, create, partial(jobs.get, caller.tenant), wait)
    response.status_code = 201 if job.ended else 202
    response.headers["Location"] = caller.location("job", job.id)
    return caller.linked(job)


@router.get("/jobs/{job_id}", responses=documented_errors(404))
async def get_job(caller: Calling, job_id: JobId, wait: WaitSeconds) -> Job:
    """A job's state and progress at this moment, and its result once it has ended."""
    read = partial(caller.store.jobs.get, caller.tenant)
    return caller.linked(await until_ended(caller.store.changes, job_id, read, wait))


@router.post("/jobs/{job_id}/cancel", responses=documented_errors(404))
async def cancel_job(caller: Calling, job_id: JobId) -> Job:
    """Stop a job at once. Its best subset so far becomes its result. A job that has ended stays as it is."""
    return caller.linked(await caller.store.jobs.cancel(caller.tenant, job_id))


@router.get("/job-summaries")
async def list_job_summaries(
    caller: Calling,
    tag: TagFilters,
    state: InState = None,
    dataset: OnDataset = None,
    batch: OfBatch = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[JobSummary]:
    """Your jobs at a glance, newest first: each one's state, progress, features and scores."""
    page = await list_jobs(caller, tag, state, dataset, batch, limit, cursor)
    return Page(items=[JobSummary.of(job) for job in page.items], next=page.next)


@router.get("/jobs")
async def list_jobs(
    caller: Calling,
    tag: TagFilters,
    state: InState = None,
    dataset: OnDataset = None,
    batch: OfBatch = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Job]:
    """Your jobs in full, newest first. List Job Summaries gives a line for each."""
    page = await caller.store.jobs.page(caller.tenant, limit, cursor, state, dataset, batch, tag)
    return Page(items=list(map(caller.linked, page.items)), next=page.next)


@router.get(
    "/jobs/{job_id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"description": "The stream.", "content": {"text/event-stream": {"schema": _EVENT}}},
        204: {"description": "`Last-Event-ID` is that of `done`. This tells a browser to stop reconnecting."},
        **documented_errors(404),
    },
)
async def follow_job(
    caller: Calling,
    job_id: JobId,
    last_event_id: Annotated[
        int | None, Header(alias="Last-Event-ID", description="Leave out the events up to this one.")
    ] = None,
) -> Response:
    """Server-sent events: `progress` with the job's progress whenever that changes, then one `done` with the job.

    Swagger UI cannot show a stream. Use `curl -N`, repeat Get Job, or open the job's report, which follows it live.
    """
    read = partial(caller.store.jobs.get, caller.tenant, job_id)
    job = await read()
    if job.ended and (last_event_id or 0) > job.revision:
        return Response(status_code=204)
    events = job_events(caller.store.changes, job_id, read, last_event_id or 0, caller.linked)
    return EventSourceResponse(events, headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"})


@router.delete("/jobs/{job_id}", status_code=204, responses=documented_errors(404))
async def delete_job(caller: Calling, job_id: JobId) -> None:
    """Stop a job and forget it."""
    await caller.store.jobs.delete(caller.tenant, job_id)


@router.post("/estimates", responses=documented_errors(404, 413, 415), openapi_extra=_JOB_BODY)
async def estimate_job(caller: Calling) -> Estimate:
    """What a job would cost. Nothing is queued."""
    request, _ = await read_job(caller)
    plan, _ = await plan_one(caller, request, refuse_hopeless=False)
    return plan.estimate
