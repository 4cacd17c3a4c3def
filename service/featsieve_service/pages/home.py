"""The front page: the form that starts a job, and the lists of work and of tables."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from featsieve.types import Json
from featsieve.wire.models import Job
from featsieve_service.api.bodies import MOST_JSON_BYTES
from featsieve_service.api.dependencies import Caller, Cursor
from featsieve_service.api.errors import REFUSALS, HttpError, as_http_error
from featsieve_service.pages.controls import names_in, refusal_in_terms
from featsieve_service.pages.forms import OWN_FORMS_ONLY, form_with_file, read_form
from featsieve_service.pages.rendering import render
from featsieve_service.pages.replies import page, see_other, sign_in_page, site_of
from featsieve_service.pages.start.form import READING_CONTROLS, StartForm
from featsieve_service.pages.start.jobs import form_after, request_without, submit
from featsieve_service.pages.start.tables import find_stored, read_file
from featsieve_service.pages.visitors import Credentials, Visiting, visitor

router = APIRouter(include_in_schema=False)

_WORK_A_PAGE = 20
_TABLES_A_PAGE = 10
_Id = Annotated[str | None, Query(max_length=100)]


@router.get("/")
async def show_home(
    request: Request,
    credentials: Credentials,
    dataset: _Id = None,
    job: _Id = None,
    work: Cursor = None,
    tables: Cursor = None,
) -> Response:
    """The form starts from `job`'s table and choices, or from `dataset` and the choices of its last job."""
    try:
        caller = await visitor(request, credentials)
    except HttpError:
        if credentials:
            raise
        return sign_in_page(request, "/", 200)
    store, tenant = caller.store, caller.tenant
    form = StartForm()
    if job:
        earlier = await store.jobs.get(tenant, job)
        form = await form_after(caller, await store.datasets.get(tenant, earlier.spec.dataset), earlier)
    elif dataset:
        form = await form_after(caller, await store.datasets.get(tenant, dataset), await _last_job(caller, dataset))
    return await _home(caller, form, 200, work, tables)


@router.post("/tables", dependencies=OWN_FORMS_ONLY)
async def show_form_as_understood(caller: Visiting) -> Response:
    form, status = await _posted_form(caller)
    return await _home(caller, form, status)


@router.post("/jobs", dependencies=OWN_FORMS_ONLY)
async def run_form(caller: Visiting) -> Response:
    form, status = await _posted_form(caller)
    if form.table_refusal or not form.dataset:
        return await _home(caller, form, status)
    return await _run(caller, form.choices.as_request(form.dataset), form)


@router.post("/jobs/{job_id}/leave-out", dependencies=OWN_FORMS_ONLY)
async def run_again_without_some_columns(caller: Visiting, job_id: str) -> Response:
    posted = await read_form(caller.request, MOST_JSON_BYTES)
    job = await caller.store.jobs.get(caller.tenant, job_id)
    dataset = await caller.store.datasets.get(caller.tenant, job.spec.dataset)
    request = await request_without(caller, job, dataset, set(names_in(posted.getlist("leave_out"))))
    form = await form_after(caller, dataset, job)
    form.choices.exclude = request["exclude"]
    return await _run(caller, request, form)


async def _last_job(caller: Caller, dataset_id: str) -> Job | None:
    """A job that only took the table as its test set does not count."""
    jobs = await caller.store.jobs.page(caller.tenant, 1, dataset=dataset_id)
    return next((job for job in jobs.items if job.spec.dataset == dataset_id), None)


async def _posted_form(caller: Caller) -> tuple[StartForm, int]:
    """The form with its table or its refusal, and the HTTP status."""
    form = StartForm()
    try:
        async with form_with_file(caller) as (posted, file):
            form = StartForm.from_form(posted)
            if file:
                await read_file(caller, form, file)
            else:
                await find_stored(caller, form)
    except REFUSALS as error:
        refusal = as_http_error(error)
        form.table_refusal = refusal_in_terms(str(refusal))
        return form, refusal.status
    return form, 200


async def _run(caller: Caller, request: Json, form: StartForm) -> Response:
    """Leads to the job's report, or else shows the form with the refusal."""
    try:
        job = await submit(caller, request)
    except REFUSALS as error:
        refusal = as_http_error(error)
        form.job_refusal = refusal_in_terms(str(refusal))
        return await _home(caller, form, refusal.status)
    caller.location("job", job.id)
    return see_other(caller.request, f"/v1/jobs/{job.id}/report")


async def _home(
    caller: Caller, form: StartForm, status: int = 200, work_cursor: str | None = None, tables_cursor: str | None = None
) -> Response:
    store, tenant = caller.store, caller.tenant
    request = caller.request
    work = await store.batches.among_jobs(tenant, _WORK_A_PAGE, work_cursor)
    values: Json = {
        "form": form,
        "reading_controls": READING_CONTROLS,
        "most_bytes": caller.settings.table_limits().bytes,
        "work": work,
        "work_goes_on": not all(entry.subject.ended for entry in work.entries),
        "names": await store.datasets.names(tenant, (each for entry in work.entries for each in entry.datasets)),
        "tables": await store.datasets.page(tenant, _TABLES_A_PAGE, tables_cursor),
        "cursors": {"work": work_cursor, "tables": tables_cursor},
        "url": str(request.base_url).rstrip("/"),
    }
    return page(await asyncio.to_thread(render, "home", site_of(request), **values), status)
