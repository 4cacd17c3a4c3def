"""Between the hashes in Redis and the models that callers see."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TypeVar, get_args

from featsieve.result import Progress, Result
from featsieve.types import Json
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
)
from featsieve_store.errors import FormatError

FORMAT = 1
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


@dataclass(frozen=True)
class Creation:
    """Who creates something, and on what terms."""

    kind: str
    tenant: str
    request: str
    quota: Quota
    attempt: Attempt | None

    def arguments(self) -> Json:
        return asdict(self) | {"format": FORMAT}


def new_ids(kind: str, count: int = 1) -> list[str]:
    """Ids that sort in the order of their making."""
    microseconds = time.time_ns() // 1000
    return [f"{kind}_{microseconds + place:013x}{secrets.token_hex(6)}" for place in range(count)]


def check_format(record: Json) -> None:
    if int(record["format"]) > FORMAT:
        raise FormatError(f"A later version of featsieve stored {record['id']}. Upgrade every API and worker.")


def page_of(items: Sequence[Listed], limit: int) -> Page[Listed]:
    """`items` holds one more than `limit` where there is a next page."""
    return Page(items=list(items[:limit]), next=items[limit - 1].id if len(items) > limit else None)


def ending(
    state: JobState, progress: Progress | None = None, result: Result | None = None, error: str | None = None
) -> Json:
    return {
        "state": state,
        "progress": progress and progress.model_dump_json(),
        "evaluations": progress and progress.evaluations,
        "result": result and result.model_dump_json(),
        "error": error,
    }


def dataset_summary(record: Json) -> DatasetSummary:
    check_format(record)
    return DatasetSummary(
        id=record["id"],
        bytes=record["bytes"],
        created_at=_moment(record, "created"),
        expires_at=_moment(record, "expires"),
        **json.loads(record["summary"]),
    )


def job_of(record: Json, progress: Progress | None = None) -> Job:
    check_format(record)
    return Job(
        id=record["id"],
        state=record["state"],
        result=Result.model_validate_json(record["result"]) if "result" in record else None,
        error=JobError(detail=record["error"]) if "error" in record else None,
        progress=progress or Progress.model_validate_json(record.get("progress", "{}")),
        spec=JobRequest.model_validate_json(record["spec"]),
        created_at=_moment(record, "created"),
        started_at=_moment(record, "started"),
        finished_at=_moment(record, "finished"),
        batch=record.get("batch"),
        dataset_sha256=record["sha256"],
        version=record["version"],
        revision=record["revision"],
        webhook=_delivery(record),
    )


def batch_summary(record: Json) -> BatchSummary:
    check_format(record)
    return BatchSummary(
        id=record["id"],
        state="finished" if "finished" in record else "running",
        counts={state: record["counts"][state] for state in get_args(JobState)},
        created_at=_moment(record, "created"),
        finished_at=_moment(record, "finished"),
        webhook=_delivery(record),
    )


def batch_of(record: Json) -> Batch:
    return Batch(**dict(batch_summary(record)), jobs=record["jobs"], skipped=json.loads(record["skipped"]))


def _moment(record: Json, field: str) -> datetime | None:
    return datetime.fromtimestamp(int(record[field]) / 1000, UTC) if field in record else None


def _delivery(record: Json) -> Delivery | None:
    if "webhook_state" not in record:
        return None
    return Delivery(
        state=record["webhook_state"], attempts=record["webhook_attempts"], error=record.get("webhook_error") or None
    )
