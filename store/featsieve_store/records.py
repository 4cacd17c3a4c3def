"""Between the hashes in Redis and the models that callers see."""

import json
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TypeVar, get_args

from pydantic import ValidationError

from featsieve.data.table import TableInfo
from featsieve.migrations import FormatError, Kind, current_format, migrated
from featsieve.result import Progress, Result
from featsieve.stamp import ENGINE
from featsieve.types import Json, Model
from featsieve.wire.models import (
    Batch,
    BatchSummary,
    DatasetSummary,
    Delivery,
    Job,
    JobError,
    JobRequest,
    JobState,
    Page,
    SkippedJob,
)

_INDEX_ENTRY_BYTES = 150
Value = TypeVar("Value")
Stored = TypeVar("Stored", bound=Model)
Listed = TypeVar("Listed", DatasetSummary, Job, BatchSummary)


@dataclass(frozen=True)
class Quota:
    """The most that one tenant may have stored and unfinished. None is no limit."""

    bytes: int | None = None
    jobs: int | None = None


@dataclass(frozen=True)
class Attempt:
    """A request that may come twice: digests of its idempotency key and of its body."""

    key: str
    fingerprint: str
    order: str | None = None
    """Of a grid's fields, since it decides the order of the jobs. Format 1 did not keep it."""


@dataclass(frozen=True)
class Creation:
    """Who creates something, and on what terms."""

    kind: Kind
    tenant: str
    request: str
    quota: Quota
    attempt: Attempt | None

    def arguments(self) -> Json:
        """As the Lua functions take them."""
        return asdict(self) | {"format": current_format(self.kind)}


def new_ids(kind: str, count: int = 1) -> list[str]:
    """Ids that sort in the order of their making."""
    microseconds = time.time_ns() // 1000
    return [f"{kind}_{microseconds + place:013x}{secrets.token_hex(6)}" for place in range(count)]


def upgraded(kind: Kind, record: Json) -> Json:
    """The record in today's format."""
    return migrated(kind, record, int(record["format"]))


def read_field(model: type[Stored], record: Json, field: str) -> Stored:
    """Fields that this release does not know are passed over. A value that it does not know cannot be."""
    try:
        return model.from_stored(record[field])
    except ValidationError as error:
        raise FormatError(record["id"]) from error


def from_reports(read: Callable[[list[Json], TableInfo], Value], record: Json, info: TableInfo) -> Value | None:
    """What `read` makes of a running job's reports. None where another engine wrote them in a form unknown here."""
    try:
        return read([json.loads(report) for report in record["reports"]], info)
    except Exception:
        if record.get("engine") == ENGINE:
            raise
        return None


def tag_fields(tags: dict[str, str], other_bytes: int) -> Json:
    """A record's `tags`, and its `bytes` with the entries that they add to the indexes."""
    text = json.dumps(tags)
    if not tags:
        return {"tags": text, "bytes": other_bytes}
    # Each tag is in the record, and in the name of its index.
    return {"tags": text, "bytes": other_bytes + 2 * len(text) + _INDEX_ENTRY_BYTES * len(tags)}


def page_of(items: Sequence[Listed], limit: int) -> Page[Listed]:
    """`items` holds one more than `limit` where there is a next page."""
    return Page(items=list(items[:limit]), next=items[limit - 1].id if len(items) > limit else None)


def ending(
    state: JobState, progress: Progress | None = None, result: Result | None = None, error: str | None = None
) -> Json:
    """What the store needs to end a job."""
    return {
        "state": state,
        "progress": progress and progress.model_dump_json(),
        "evaluations": progress and progress.evaluations,
        "result": result and result.model_dump_json(),
        "error": error,
    }


def dataset_summary(record: Json) -> DatasetSummary:
    record = upgraded("dataset", record)
    fields = {
        "id": record["id"],
        "bytes": record["bytes"],
        "created_at": _moment(record, "created"),
        "expires_at": _moment(record, "expires"),
        "tags": json.loads(record["tags"]),
    }
    return DatasetSummary.model_validate(json.loads(record["summary"]) | fields, extra="ignore")


def job_of(record: Json, progress: Progress | None = None) -> Job:
    """`progress` is that of a running job, which its record does not hold."""
    record = upgraded("job", record)
    if progress is None:
        progress = read_field(Progress, record, "progress") if "progress" in record else Progress()
    return Job(
        id=record["id"],
        state=record["state"],
        result=read_field(Result, record, "result") if "result" in record else None,
        error=JobError(detail=record["error"]) if "error" in record else None,
        progress=progress,
        spec=read_field(JobRequest, record, "spec"),
        created_at=_moment(record, "created"),
        started_at=_moment(record, "started"),
        finished_at=_moment(record, "finished"),
        batch=record.get("batch"),
        tags=json.loads(record["tags"]),
        dataset_sha256=record["sha256"],
        version=record["version"],
        revision=record["revision"],
        webhook=_delivery(record),
    )


def batch_summary(record: Json) -> BatchSummary:
    record = upgraded("batch", record)
    return BatchSummary(
        id=record["id"],
        state="finished" if "finished" in record else "running",
        counts={state: record["counts"][state] for state in get_args(JobState)},
        created_at=_moment(record, "created"),
        finished_at=_moment(record, "finished"),
        webhook=_delivery(record),
        tags=json.loads(record["tags"]),
    )


def batch_of(record: Json) -> Batch:
    skipped = [SkippedJob.model_validate(each, extra="ignore") for each in json.loads(record["skipped"])]
    return Batch(**dict(batch_summary(record)), jobs=record["jobs"], skipped=skipped)


def _moment(record: Json, field: str) -> datetime | None:
    return datetime.fromtimestamp(int(record[field]) / 1000, UTC) if field in record else None


def _delivery(record: Json) -> Delivery | None:
    if "webhook_state" not in record:
        return None
    return Delivery(
        state=record["webhook_state"], attempts=record["webhook_attempts"], error=record.get("webhook_error") or None
    )
