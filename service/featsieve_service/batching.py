"""From a batch's request to the jobs that it stands for."""

import asyncio
import itertools
import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SkipValidation, ValidationError, model_validator

from featsieve.errors import SpecError
from featsieve.types import Json, Model
from featsieve_service.admission import check_webhook, datasets_named, new_job, plan_request
from featsieve_service.callers import Caller
from featsieve_service.problems import Fault, ProblemError, faults_of, invalid
from featsieve_service.settings import Settings
from featsieve_store.errors import UnknownIdError
from featsieve_store.jobs import NewJob
from featsieve_store.models import Dataset, JobRequest, SkippedJob, Webhook
from featsieve_store.records import new_ids

MOST_JOBS = 10_000
# A grid repeats its base in every job, so a small body could otherwise stand for gigabytes.
MOST_EXPANDED_BYTES = 64 * 2**20

GridField = Literal[
    "dataset",
    "criterion",
    "search",
    "size",
    "seed",
    "include",
    "exclude",
    "feature_groups",
    "feature_costs",
    "choose",
    "top",
    "budget",
    "validation",
]


class BatchRequest(Model):
    """Many jobs at once: give `jobs`, or `base` and `grid`."""

    # Each job is checked by itself later, so that `skip_invalid` can leave it out.
    jobs: list[SkipValidation[JobRequest]] | None = Field(default=None, min_length=1, max_length=MOST_JOBS)
    """The jobs, each as the body of `POST /v1/jobs`."""
    base: Json | None = None
    """The fields of a job that the whole grid shares."""
    grid: dict[GridField, Annotated[list[Any], Field(min_length=1)]] | None = None
    """The values of each field that varies. There is a job for each combination, and the last field varies fastest."""
    skip_invalid: bool = False
    """Accept the jobs that can run and list the others in `skipped`, rather than refuse the batch."""
    webhook: Webhook | None = None
    """Called once, when every job has ended."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.jobs is None) == (self.grid is None) or (self.jobs and self.base is not None):
            raise ValueError("give either `jobs`, or `base` and `grid`")
        if self.grid is not None:
            count = math.prod(map(len, self.grid.values()))
            if count > MOST_JOBS:
                raise ValueError(f"the grid has {count:,} jobs, and a batch may have {MOST_JOBS:,}; split it")
            job_bytes = len(str(self.base)) + sum(len(str(values)) / len(values) for values in self.grid.values())
            if count * job_bytes > MOST_EXPANDED_BYTES:
                raise ValueError(f"the grid's jobs come to over {MOST_EXPANDED_BYTES:,} bytes together; split it")
        return self

    def bodies(self) -> list[Any]:
        if self.grid is None:
            return list(self.jobs or ())
        combinations = itertools.product(*self.grid.values())
        return [(self.base or {}) | dict(zip(self.grid, values, strict=True)) for values in combinations]


async def plan_batch(caller: Caller, batch: BatchRequest) -> tuple[list[NewJob], list[SkippedJob]]:
    check_webhook(batch.webhook, caller.settings)
    requests = await asyncio.to_thread(lambda: [_validated(body) for body in batch.bodies()])
    datasets: dict[str, Dataset] = {}
    for name in {name for request in requests if isinstance(request, JobRequest) for name in datasets_named(request)}:
        try:
            datasets[name] = await caller.store.datasets.get(caller.tenant, name)
        except UnknownIdError:
            if not batch.skip_invalid:
                raise
    return await asyncio.to_thread(_plan_each, requests, datasets, caller.settings, batch.skip_invalid)


def _validated(body: object) -> JobRequest | list[Fault]:
    try:
        return JobRequest.model_validate(body)
    except ValidationError as error:
        return faults_of(error)


def _planned(request: JobRequest, datasets: dict[str, Dataset], settings: Settings) -> JobRequest | list[Fault]:
    if unknown := [name for name in datasets_named(request) if name not in datasets]:
        return [Fault(field="dataset", reason=f"there is no dataset with the id {unknown[0]!r}")]
    try:
        return plan_request(request, datasets, settings).spec
    except SpecError as error:
        return faults_of(error)


def _plan_each(
    requests: list[JobRequest | list[Fault]], datasets: dict[str, Dataset], settings: Settings, skip_invalid: bool
) -> tuple[list[NewJob], list[SkippedJob]]:
    jobs, skipped = [], []
    for index, (job_id, request) in enumerate(zip(new_ids("job", len(requests)), requests, strict=True)):
        spec = _planned(request, datasets, settings) if isinstance(request, JobRequest) else request
        if isinstance(spec, JobRequest):
            jobs.append(new_job(job_id, spec, datasets, settings))
        elif skip_invalid:
            skipped.append(SkippedJob(index=index, detail=str(invalid(spec))))
        else:
            refusal = invalid([Fault(field=f"jobs.{index}.{fault.field}", reason=fault.reason) for fault in spec])
            mend = "Nothing was queued. Mend that job, or set skip_invalid."
            raise ProblemError(422, f"{refusal} {mend}", refusal.faults)
    if not jobs:
        raise ProblemError(422, f"None of the batch's jobs can run. The first: {skipped[0].detail}")
    return jobs, skipped
