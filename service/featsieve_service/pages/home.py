"""The front page: the forms that start a job, and the lists of work and of tables."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from featsieve_service.api.bodies import MOST_JSON_BYTES
from featsieve_service.api.dependencies import Caller, Cursor
from featsieve_service.api.errors import REFUSALS, HttpError, as_http_error
from featsieve_service.pages.forms import OWN_FORMS_ONLY, read_form
from featsieve_service.pages.rendering import render
from featsieve_service.pages.replies import page, see_other, sign_in_page, site_of
from featsieve_service.pages.start import READING_FIELDS, Start, read_file, submit
from featsieve_service.pages.visitors import Credentials, Visiting, visitor

router = APIRouter(include_in_schema=False)

_WORK_A_PAGE, _TABLES_A_PAGE = 20, 10


@router.get("/")
async def show_home(
    request: Request,
    credentials: Credentials,
    dataset: Annotated[str | None, Query(max_length=100)] = None,
    work: Cursor = None,
    tables: Cursor = None,
) -> Response:
    try:
        caller = await visitor(request, credentials)
    except HttpError:
        if credentials:
            raise
        return sign_in_page(request, "/", 200)
    start = Start(await caller.store.datasets.get(caller.tenant, dataset) if dataset else None)
    return await _home(caller, start, 200, work, tables)


@router.post("/tables", dependencies=OWN_FORMS_ONLY)
async def post_file(caller: Visiting) -> Response:
    start = Start()
    try:
        await read_file(caller, start)
    except REFUSALS as error:
        refusal = as_http_error(error)
        start.table_refusal = str(refusal)
        return await _home(caller, start, refusal.status)
    return await _home(caller, start)


@router.post("/jobs", dependencies=OWN_FORMS_ONLY)
async def post_job(caller: Visiting) -> Response:
    choices = await read_form(caller.request, MOST_JSON_BYTES)
    try:
        job = await submit(caller, choices)
    except REFUSALS as error:
        refusal = as_http_error(error)
        dataset = await caller.store.datasets.find(caller.tenant, choices.get("dataset", ""))
        return await _home(caller, Start(dataset, choices=choices, job_refusal=str(refusal)), refusal.status)
    caller.location("job", job.id)
    return see_other(caller.request, f"/v1/jobs/{job.id}/report")


async def _home(
    caller: Caller, start: Start, status: int = 200, work_cursor: str | None = None, tables_cursor: str | None = None
) -> Response:
    store, tenant, request = caller.store, caller.tenant, caller.request
    work = await store.batches.among_jobs(tenant, _WORK_A_PAGE, work_cursor)
    values = {
        "start": start,
        "reading_fields": READING_FIELDS,
        "most_bytes": caller.settings.table_limits().bytes,
        "work": work,
        "names": await store.datasets.names(tenant, (each for entry in work.entries for each in entry.datasets)),
        "tables": await store.datasets.page(tenant, _TABLES_A_PAGE, tables_cursor),
        "cursors": {"work": work_cursor, "tables": tables_cursor},
        "url": str(request.base_url).rstrip("/"),
    }
    # A page that answers a form has that form's address, and cannot be fetched again.
    live = request.method == "GET" and not all(entry.subject.ended for entry in work.entries)
    return page(await asyncio.to_thread(render, "home", site_of(request), live, with_forms=True, **values), status)
