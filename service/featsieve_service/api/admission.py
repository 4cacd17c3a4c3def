"""Checking that requests can run, before anything is queued."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from featsieve.errors import SpecError
from featsieve.planning.plan import DEFAULT_MEMORY_LIMIT, Plan, plan
from featsieve.wire.batches import BatchRequest, plan_jobs, read_jobs
from featsieve.wire.models import Dataset, JobRequest, SkippedJob, Webhook
from featsieve_service.api.bodies import InvalidBodyError, read_json
from featsieve_service.api.dependencies import Caller
from featsieve_service.settings import Settings
from featsieve_store.errors import UnknownIdError
from featsieve_store.jobs import NewJob
from featsieve_store.records import new_ids

# Up to this many features, planning takes less time than handing it to a thread.
_FEW_FEATURES = 200


async def read_job(caller: Caller) -> tuple[JobRequest, str]:
    """The body of a request for one job, and its fingerprint. A refusal's hints are tried on the job's own table."""
    try:
        return await read_json(caller.request, JobRequest)
    except InvalidBodyError as refusal:
        name = refusal.body.get("dataset") if isinstance(refusal.body, dict) else None
        if not isinstance(name, str) or not (datasets := await _datasets(caller, [name], skip_unknown=True)):
            raise
        can_run = partial(_can_run, datasets, caller.settings)
        raise await asyncio.to_thread(InvalidBodyError, refusal.error, refusal.body, can_run) from None


def new_job(job_id: str, spec: JobRequest, datasets: Mapping[str, Dataset], settings: Settings) -> NewJob:
    """What the store needs to queue a planned spec."""
    return NewJob(job_id, spec, datasets[spec.dataset].sha256, spec.ttl or settings.job_ttl)


async def plan_one(
    caller: Caller, request: JobRequest, refuse_hopeless: bool = True
) -> tuple[Plan[JobRequest], Mapping[str, Dataset]]:
    """The job's plan, and the datasets that it names. Raises SpecError if it cannot run."""
    datasets = await _datasets(caller, datasets_named(request))
    if len(datasets[request.dataset].features) <= _FEW_FEATURES:
        return plan_request(request, datasets, caller.settings, refuse_hopeless), datasets
    return await asyncio.to_thread(plan_request, request, datasets, caller.settings, refuse_hopeless), datasets


async def plan_batch(caller: Caller, batch: BatchRequest) -> tuple[list[NewJob], list[SkippedJob]]:
    """The jobs that can run, and those that `skip_invalid` leaves out."""
    settings = caller.settings
    _check_webhook(batch.webhook, settings)
    requests = await asyncio.to_thread(lambda: read_jobs(batch.bodies(), batch.tags))
    names = {name for request in requests if isinstance(request, JobRequest) for name in datasets_named(request)}
    datasets = await _datasets(caller, names, skip_unknown=batch.skip_invalid)

    def plan_all() -> tuple[list[NewJob], list[SkippedJob]]:
        specs, skipped = plan_jobs(requests, lambda job: plan_request(job, datasets, settings).spec, batch.skip_invalid)
        ids = new_ids("job", len(specs))
        return [new_job(job_id, spec, datasets, settings) for job_id, spec in zip(ids, specs, strict=True)], skipped

    return await asyncio.to_thread(plan_all)


def datasets_named(request: JobRequest) -> Sequence[str]:
    """The ids of its table and, if it has one, its test set."""
    return [request.dataset] if request.test_dataset is None else [request.dataset, request.test_dataset]


async def _datasets(caller: Caller, names: Iterable[str], skip_unknown: bool = False) -> dict[str, Dataset]:
    datasets = {}
    for name in names:
        try:
            datasets[name] = await caller.store.datasets.get(caller.tenant, name)
        except UnknownIdError:
            if not skip_unknown:
                raise
    return datasets


def _check_webhook(webhook: Webhook | None, settings: Settings) -> None:
    if webhook and not settings.webhooks:
        raise SpecError("webhook", "the operator has turned webhooks off; use Prefer: wait or the event stream")


def plan_request(
    request: JobRequest, datasets: Mapping[str, Dataset], settings: Settings, refuse_hopeless: bool = True
) -> Plan[JobRequest]:
    """Plan under the operator's settings. Raises SpecError if the job cannot run."""
    _check_webhook(request.webhook, settings)
    if unknown := [name for name in datasets_named(request) if name not in datasets]:
        raise SpecError("dataset", f"there is no dataset with the id {unknown[0]!r}")
    memory_limit = settings.memory_limit or DEFAULT_MEMORY_LIMIT
    test_info = None if request.test_dataset is None else datasets[request.test_dataset]
    return plan(request, datasets[request.dataset], test_info, memory_limit, refuse_hopeless)


def _can_run(datasets: Mapping[str, Dataset], settings: Settings, request: JobRequest) -> bool:
    try:
        plan_request(request, datasets, settings)
    except SpecError:
        return False
    return True
