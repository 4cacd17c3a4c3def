"""Checking that requests can run, before anything is queued."""

import asyncio
from collections.abc import Mapping, Sequence

from featsieve.errors import SpecError
from featsieve.planning.plan import DEFAULT_MEMORY_LIMIT, Plan, plan
from featsieve.wire.batches import BatchRequest, plan_jobs, read_jobs
from featsieve.wire.models import Dataset, JobRequest, SkippedJob, Webhook
from featsieve_service.api.dependencies import Caller
from featsieve_service.settings import Settings
from featsieve_store.errors import UnknownIdError
from featsieve_store.jobs import NewJob
from featsieve_store.records import new_ids

# Up to this many features, planning takes less time than handing it to a thread.
_FEW_FEATURES = 200


def check_webhook(webhook: Webhook | None, settings: Settings) -> None:
    if webhook and not settings.webhooks:
        raise SpecError("webhook", "the operator has turned webhooks off; use Prefer: wait or the event stream")


def datasets_named(request: JobRequest) -> Sequence[str]:
    return [request.dataset] if request.test_dataset is None else [request.dataset, request.test_dataset]


def plan_request(
    request: JobRequest, datasets: Mapping[str, Dataset], settings: Settings, refuse_hopeless: bool = True
) -> Plan[JobRequest]:
    check_webhook(request.webhook, settings)
    if unknown := [name for name in datasets_named(request) if name not in datasets]:
        raise SpecError("dataset", f"there is no dataset with the id {unknown[0]!r}")
    memory_limit = settings.memory_limit or DEFAULT_MEMORY_LIMIT
    test_info = None if request.test_dataset is None else datasets[request.test_dataset]
    return plan(request, datasets[request.dataset], test_info, memory_limit, refuse_hopeless)


def new_job(job_id: str, spec: JobRequest, datasets: Mapping[str, Dataset], settings: Settings) -> NewJob:
    return NewJob(job_id, spec, datasets[spec.dataset].sha256, spec.ttl or settings.job_ttl)


async def plan_one(
    caller: Caller, request: JobRequest, refuse_hopeless: bool = True
) -> tuple[Plan[JobRequest], Mapping[str, Dataset]]:
    datasets = {name: await caller.store.datasets.get(caller.tenant, name) for name in datasets_named(request)}
    if len(datasets[request.dataset].features) <= _FEW_FEATURES:
        return plan_request(request, datasets, caller.settings, refuse_hopeless), datasets
    return await asyncio.to_thread(plan_request, request, datasets, caller.settings, refuse_hopeless), datasets


async def plan_batch(caller: Caller, batch: BatchRequest) -> tuple[list[NewJob], list[SkippedJob]]:
    settings = caller.settings
    check_webhook(batch.webhook, settings)
    requests = await asyncio.to_thread(lambda: read_jobs(batch.bodies(), batch.tags))
    datasets: dict[str, Dataset] = {}
    for name in {name for request in requests if isinstance(request, JobRequest) for name in datasets_named(request)}:
        try:
            datasets[name] = await caller.store.datasets.get(caller.tenant, name)
        except UnknownIdError:
            if not batch.skip_invalid:
                raise

    def plan_all() -> tuple[list[NewJob], list[SkippedJob]]:
        specs, skipped = plan_jobs(requests, lambda job: plan_request(job, datasets, settings).spec, batch.skip_invalid)
        ids = new_ids("job", len(specs))
        return [new_job(job_id, spec, datasets, settings) for job_id, spec in zip(ids, specs, strict=True)], skipped

    return await asyncio.to_thread(plan_all)
