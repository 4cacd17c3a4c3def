"""Datasets, jobs and batches as callers see them."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field, HttpUrl, SerializerFunctionWrapHandler, model_serializer

from featsieve.data.table import TableInfo
from featsieve.result import Progress, Result
from featsieve.spec import Spec
from featsieve.types import Model
from featsieve.wire.tags import Tags

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Ttl = Annotated[int, Field(ge=1, le=10 * 365 * 86400)]
Item = TypeVar("Item")

_LEADING_FIELDS = ("id", "name", "warnings", "rows", "sample", "target", "task")
_LONG_FIELDS = ("classes", "ignored", "features")


class Page(Model, Generic[Item]):
    """A part of a list, newest first."""

    items: list[Item]
    """This page's entries."""
    next: str | None
    """The `cursor` that gives the next page. Null on the last."""


class DatasetHeading(Model):
    """What the store knows of a dataset without opening its table."""

    id: str
    """What a job's `dataset` refers to."""
    name: str
    """The name given at upload, or else the file's."""
    sha256: str
    """The SHA-256 of the table as it was read."""
    bytes: int
    """What it takes of your storage."""
    created_at: datetime | None
    """When it was uploaded. Null for a built-in dataset."""
    expires_at: datetime | None
    """When it is deleted, or as soon after as no job uses it. Null where it is kept."""
    tags: Tags = Field(default_factory=dict)
    """The tags given at upload."""


class Dataset(TableInfo, DatasetHeading):
    """A stored table, and how it was read."""

    @model_serializer(mode="wrap")
    def _long_lists_last(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, pydantic would publish that as the schema.
        fields = serialize(self)
        first = {name: fields[name] for name in _LEADING_FIELDS if name in fields}
        last = {name: fields.pop(name) for name in _LONG_FIELDS if name in fields}
        return first | fields | last


class DatasetSummary(DatasetHeading):
    """A stored table, without the details of its columns."""

    rows: int
    """How many labelled rows it has."""
    target: str
    """The column that holds the labels."""
    feature_count: int
    """How many features it has."""
    class_count: int
    """How many classes it has."""


class Webhook(Model):
    """Where to report the end."""

    url: HttpUrl
    """Gets a POST, signed as Standard Webhooks with the secret of `GET /v1/webhook-secret`."""


class Delivery(Model):
    """The state of a webhook's delivery."""

    state: Literal["pending", "delivered", "failed"]
    """`pending` until the receiver answers 2xx or the attempts run out."""
    attempts: int
    """How often it has been tried."""
    error: str | None
    """Why the last attempt failed."""


class _OnDataset(Model):
    """A class of its own, so that `dataset` comes first in a job."""

    dataset: str = Field(max_length=100)
    """The id of an uploaded dataset, or one of the built-in `iris`, `wine`, `wdbc` and, for regression,
    `diabetes`."""


class JobRequest(Spec, _OnDataset):
    """What to search for, and on which dataset."""

    webhook: Webhook | None = None
    """Called when the job ends."""
    ttl: Ttl | None = None
    """Delete the job this many seconds after it ends. By default it is kept."""
    tags: Tags = Field(default_factory=dict)
    """Your own short texts by name, such as `{"run": "nightly"}`. Lists filter by them."""


class JobError(Model):
    """Why a job failed."""

    detail: str
    """What went wrong, and what to do about it."""


class Job(Model):
    """A search, from the queue to its result."""

    id: str
    """The job's id."""
    state: JobState
    """`queued`, `running`, then `succeeded`, `failed` or `cancelled`."""
    report_url: str | None = None
    """Open this in a browser for its report, which follows it live. Null in a webhook, and without a service."""
    result: Result | None
    """The answer, once the job has succeeded. A cancelled job keeps its best so far, if it had one."""
    error: JobError | None
    """Why the job failed."""
    progress: Progress
    """How far it has come."""
    spec: JobRequest
    """The request as it is run, with the defaults filled in. Post it again to repeat the job."""
    created_at: datetime
    """When it was accepted."""
    started_at: datetime | None
    """When a worker first took it."""
    finished_at: datetime | None
    """When it ended."""
    batch: str | None
    """The batch that it belongs to."""
    tags: Tags = Field(default_factory=dict)
    """Its tags, with those of its batch."""
    dataset_sha256: str
    """The SHA-256 of the dataset as it was read."""
    version: str
    """The version of featsieve that accepted it."""
    revision: int
    """Rises with each change of state or progress. It is the id of the job's server-sent events."""
    webhook: Delivery | None
    """The state of its webhook's delivery, once the job has ended."""

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


class JobSummary(Model):
    """A job at a glance."""

    id: str
    """The job's id."""
    state: JobState
    """`queued`, `running`, then `succeeded`, `failed` or `cancelled`."""
    report_url: str | None = None
    """Open this in a browser for its report."""
    fraction: float
    """How far it has come, from 0 to 1."""
    dataset: str
    """The id of its dataset."""
    method: str
    """Its search and its criterion."""
    features: list[str] | None
    """The chosen features, or the best so far."""
    score: float | None
    """Their J(S)."""
    validation_score: float | None
    """The estimate of future performance."""
    created_at: datetime
    """When it was accepted."""
    tags: Tags
    """Its tags, with those of its batch."""

    @staticmethod
    def of(job: Job) -> "JobSummary":
        best = job.result or job.progress.best
        validation = job.result.validation if job.result else None
        return JobSummary(
            id=job.id,
            state=job.state,
            report_url=job.report_url,
            fraction=job.progress.fraction,
            dataset=job.spec.dataset,
            method=f"{job.spec.search.name} by {job.spec.criterion.name}",
            features=best.features if best else None,
            score=best.score if best else None,
            validation_score=validation.score if validation else None,
            created_at=job.created_at,
            tags=job.tags,
        )


class SkippedJob(Model):
    """A job that `skip_invalid` left out of its batch."""

    index: int
    """Its place in `jobs` or in the grid, from 0."""
    detail: str
    """Why it cannot run."""


class BatchSummary(Model):
    """Jobs that were submitted together, without their ids."""

    id: str
    """The batch's id."""
    state: Literal["running", "finished"]
    """`finished` once every job has ended, in whatever way."""
    report_url: str | None = None
    """Open this in a browser for its report, which follows it live. Null in a webhook, and without a service."""
    counts: dict[JobState, int]
    """How many of its jobs are in each state."""
    created_at: datetime
    """When it was accepted."""
    finished_at: datetime | None
    """When its last job ended."""
    webhook: Delivery | None
    """The state of its webhook's delivery, once the batch has finished."""
    tags: Tags = Field(default_factory=dict)
    """The tags that it was given."""

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


class Batch(BatchSummary):
    """Jobs that were submitted together."""

    jobs: list[str]
    """The jobs' ids, in the order of the request."""
    skipped: list[SkippedJob]
    """The jobs that `skip_invalid` left out."""
