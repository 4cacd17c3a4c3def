"""Checking that requests can run, before anything is queued."""

import asyncio
from collections.abc import Mapping, Sequence

from featsieve.errors import SpecError
from featsieve.planning.plan import DEFAULT_MEMORY_LIMIT, Plan, plan
from featsieve_service.callers import Caller
from featsieve_service.settings import Settings
from featsieve_store.jobs import NewJob
from featsieve_store.models import Dataset, JobRequest, Webhook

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
