"""The reports of jobs and batches, and their Cancel buttons."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from featsieve.report.names import file_name
from featsieve_service.api.errors import documented_errors
from featsieve_service.api.routes.batches import BatchId
from featsieve_service.api.routes.jobs import JobId
from featsieve_service.pages.batches.comparison import Entrant
from featsieve_service.pages.forms import OWN_FORMS_ONLY
from featsieve_service.pages.offloaded import drawn_job_page, in_process
from featsieve_service.pages.rendering import batch_page, job_page
from featsieve_service.pages.replies import page, see_other, site_of
from featsieve_service.pages.visitors import Visiting

router = APIRouter(responses=documented_errors(401, 403, 404, 422, 503))
Download = Annotated[bool, Query(description="As a file to keep: without links to the service, and not live.")]


@router.get("/v1/jobs/{job_id}/report", tags=["Jobs"], response_class=HTMLResponse, response_description="The page.")
async def get_job_report(caller: Visiting, job_id: JobId, download: Download = False) -> Response:
    """The job as one self-contained HTML page, with plots. While the job runs, the page follows its progress."""
    datasets = caller.store.datasets
    job = await caller.store.jobs.get(caller.tenant, job_id)
    dataset = await datasets.find(caller.tenant, job.spec.dataset)
    site = None if download else site_of(caller.request)
    test_set = await datasets.find(caller.tenant, job.spec.test_dataset) if job.spec.test_dataset else None
    test_name = test_set.name if test_set else None
    if job.result:
        html = await in_process(drawn_job_page, caller.store.cells, job, dataset, site, test_name)
    else:
        html = await asyncio.to_thread(job_page, job, dataset, None, site, test_name)
    subject = dataset.name if dataset else job.id
    return page(html, save_as=file_name(subject, "report.html") if download else None)


@router.get(
    "/v1/batches/{batch_id}/report", tags=["Batches"], response_class=HTMLResponse, response_description="The page."
)
async def get_batch_report(caller: Visiting, batch_id: BatchId, download: Download = False) -> Response:
    """An HTML page that compares the batch's jobs by their held-out score, J, effort and spread over seeds."""
    batch = await caller.store.batches.get(caller.tenant, batch_id)
    jobs = [Entrant.of(job) async for some in caller.store.batches.jobs(caller.tenant, batch) for job in some]
    names = await caller.store.datasets.names(caller.tenant, (job.settings["dataset"] for job in jobs))
    html = await in_process(batch_page, batch, jobs, names, None if download else site_of(caller.request))
    subject = names.get(jobs[0].settings["dataset"], batch.id) if jobs else batch.id
    return page(html, save_as=file_name(subject, "comparison.html") if download else None)


@router.post("/jobs/{job_id}/cancel", include_in_schema=False, dependencies=OWN_FORMS_ONLY)
async def cancel_job_from_its_page(caller: Visiting, job_id: str) -> Response:
    job = await caller.store.jobs.cancel(caller.tenant, job_id)
    return see_other(caller.request, f"/v1/jobs/{job.id}/report")


@router.post("/batches/{batch_id}/cancel", include_in_schema=False, dependencies=OWN_FORMS_ONLY)
async def cancel_batch_from_its_page(caller: Visiting, batch_id: str) -> Response:
    batch = await caller.store.batches.cancel(caller.tenant, batch_id)
    return see_other(caller.request, f"/v1/batches/{batch.id}/report")
