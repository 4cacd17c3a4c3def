"""From a batch's request to the jobs that it stands for."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, ValidationError, model_validator

from featsieve.errors import SpecError
from featsieve.types import Json, Model
from featsieve.wire.faults import Fault, InvalidBatchError, describe, faults_of
from featsieve.wire.models import JobRequest, SkippedJob, Webhook
from featsieve.wire.tags import Tags

MOST_JOBS = 10_000
# A grid repeats its base in every job, so a small body could otherwise stand for gigabytes.
MOST_EXPANDED_BYTES = 64 * 2**20
_UNPLANNED_FIELDS = {"seed", "tags", "ttl", "webhook"}

GridField = Literal[
    "dataset",
    "criterion",
    "search",
    "size",
    "tolerance",
    "incumbent",
    "target_scale",
    "seed",
    "include",
    "exclude",
    "feature_groups",
    "feature_costs",
    "choose",
    "top",
    "budget",
    "validation",
    "tags",
]
# Each job is checked by itself later, so that `skip_invalid` can leave it out.
_UncheckedJob = Annotated[Any, PlainValidator(lambda job: job, json_schema_input_type=JobRequest)]


class BatchRequest(Model):
    """Many jobs at once: give `jobs`, or `base` and `grid`."""

    jobs: list[_UncheckedJob] | None = Field(default=None, min_length=1, max_length=MOST_JOBS)
    """The jobs, each as the body of `POST /v1/jobs`."""
    base: Json | None = None
    """The fields of a job that the whole grid shares."""
    grid: dict[GridField, Annotated[list[Any], Field(min_length=1)]] | None = None
    """The values of each field that varies. There is a job for each combination, and the last field varies fastest."""
    skip_invalid: bool = False
    """Accept the jobs that can run and list the others in `skipped`, rather than refuse the batch."""
    webhook: Webhook | None = None
    """Called once, when every job has ended."""
    tags: Tags = Field(default_factory=dict)
    """Your own short texts by name. Its jobs get them too, where they have no tag of that name."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        is_list = self.jobs is not None and self.base is None and self.grid is None
        is_grid = self.jobs is None and self.grid is not None
        if not (is_list or is_grid):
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
        """Each job as the body of `POST /v1/jobs`, not yet checked."""
        if self.grid is None:
            return list(self.jobs or ())
        combinations = itertools.product(*self.grid.values())
        return [(self.base or {}) | dict(zip(self.grid, values, strict=True)) for values in combinations]


def read_jobs(bodies: Iterable[object], batch_tags: dict[str, str]) -> list[JobRequest | list[Fault]]:
    """Each body as a request, or else what is wrong with it."""

    def read(body: object) -> JobRequest:
        if batch_tags and isinstance(body, dict) and isinstance(own := body.get("tags", {}), dict):
            body = body | {"tags": batch_tags | own}
        return JobRequest.model_validate(body)

    return [_attempt(read, body) for body in bodies]


def plan_jobs(
    requests: Iterable[JobRequest | list[Fault]], plan: Callable[[JobRequest], JobRequest], skip_invalid: bool
) -> tuple[list[JobRequest], list[SkippedJob]]:
    """The planned specs of the jobs that can run, and the jobs that are left out."""
    plans = _SharedPlans(plan)
    specs = []
    skipped = []
    for index, request in enumerate(requests):
        planned = plans.of(request) if isinstance(request, JobRequest) else request
        if isinstance(planned, JobRequest):
            specs.append(planned)
        elif skip_invalid:
            skipped.append(SkippedJob(index=index, detail=describe(planned)))
        else:
            faults = [Fault(field=f"jobs.{index}.{fault.field}", reason=fault.reason) for fault in planned]
            raise InvalidBatchError(
                f"{describe(faults)} No job was started. Fix that one, or set skip_invalid.", faults
            )
    if not specs:
        raise InvalidBatchError(f"None of the batch's jobs can run. The first: {skipped[0].detail}")
    return specs, skipped


class _SharedPlans:
    """Plans once for all the jobs that differ only in what no plan depends on."""

    def __init__(self, plan: Callable[[JobRequest], JobRequest]) -> None:
        self._plan = plan
        self._planned: dict[tuple[str, bool], JobRequest | list[Fault]] = {}

    def of(self, request: JobRequest) -> JobRequest | list[Fault]:
        # A webhook may be refused, whatever its address.
        key = request.model_dump_json(exclude_unset=True, exclude=_UNPLANNED_FIELDS), request.webhook is None
        if key not in self._planned:
            self._planned[key] = _attempt(self._plan, request)
        planned = self._planned[key]
        if not isinstance(planned, JobRequest):
            return planned
        return planned.model_copy(update={name: getattr(request, name) for name in _UNPLANNED_FIELDS})


def _attempt(step: Callable[[Any], JobRequest], value: object) -> JobRequest | list[Fault]:
    try:
        return step(value)
    except (ValidationError, SpecError) as error:
        return faults_of(error, value)
