"""Running one slice of a leased task."""

import logging
import time
from collections.abc import Callable

import psutil
import redis
from cachetools import LRUCache
from pydantic import ValidationError

from featsieve.data.table import Table
from featsieve.errors import SearchError, SpecError, TableError
from featsieve.execution.progress import merge
from featsieve.execution.scorer_cache import ScorerCache
from featsieve.execution.tasks import Workspace
from featsieve.migrations import FormatError
from featsieve.result import Progress, Result
from featsieve.types import Json
from featsieve.wire.models import JobRequest
from featsieve_store.cells import load_info, load_table
from featsieve_store.connection import Connection
from featsieve_store.errors import UnknownIdError
from featsieve_store.leases import Lease
from featsieve_store.records import ending, from_reports, upgraded

logger = logging.getLogger("featsieve.worker")

SLICE_SECONDS = 0.5
# The first slice is short, so that a job that is cancelled early has a best subset. So is the first after a crash:
# saving it resets the count of crashes, so that only a task that keeps crashing at one point reaches the limit.
UNPROVEN_SLICE_SECONDS = 0.1
MOST_SAVED_BYTES = 16 * 2**20
_LONGEST_SLICE_SECONDS = 5
_KEPT_TABLE_BYTES = 2**29
_KEPT_WORKSPACES = 16
_CROWDED_BYTES = 2**30


def _weight(table: Table) -> int:
    """Each table counts for enough that few are kept, and never for so much that it cannot be."""
    return min(max(table.values.nbytes, _KEPT_TABLE_BYTES // 32), _KEPT_TABLE_BYTES)


class _SliceClock:
    """Where a job had to be prepared again, its slice works for at least as long as that took.

    Large jobs that push each other out of memory would otherwise spend their turns preparing.
    """

    def __init__(self, seconds: float, preparing_again: bool) -> None:
        self._started = time.monotonic()
        self._deadline = self._started + seconds
        self._preparing = preparing_again

    def is_up(self) -> bool:
        now = time.monotonic()
        if self._preparing:
            self._preparing = False
            self._deadline = max(self._deadline, now + min(now - self._started, _LONGEST_SLICE_SECONDS))
        return now > self._deadline


class SliceRunner:
    """Keeps decoded tables and prepared workspaces from one slice to the next."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._scorers = ScorerCache()
        self._tables: LRUCache[str, Table] = LRUCache(_KEPT_TABLE_BYTES, _weight)
        self._workspaces: LRUCache[str, Workspace] = LRUCache(_KEPT_WORKSPACES)

    def run(self, lease: Lease, interrupted: Callable[[], bool]) -> Json:
        """What to save. Trouble with Redis is raised; any other error fails the task."""
        cause = lease.given_up
        if cause is None:
            try:
                done = self._advance(lease, interrupted)
            except redis.RedisError:
                raise
            except Exception as error:
                cause = _explain(error, lease)
        if cause is not None or "ending" in done:
            self._workspaces.pop(lease.job["id"], None)
        if cause is None:
            return done
        if lease.is_root:
            return lease.ended(ending("failed", self._last_progress(lease), error=cause))
        return lease.failed(cause)

    def _last_progress(self, lease: Lease) -> Progress | None:
        tenant = lease.job["tenant"]
        try:
            record = self._connection.call("get_job", tenant=tenant, id=lease.job["id"])
            if record.get("reports"):
                return from_reports(merge, record, load_info(self._connection, tenant, record["dataset"]))
        except redis.RedisError:
            raise
        except UnknownIdError:
            pass  # The job has been deleted meanwhile.
        except Exception:
            logger.exception("a failed job's progress cannot be read", extra={"job_id": lease.job["id"]})
        return None

    def _advance(self, lease: Lease, interrupted: Callable[[], bool]) -> Json:
        if lease.unproven:
            clock = _SliceClock(UNPROVEN_SLICE_SECONDS, preparing_again=False)
        else:
            clock = _SliceClock(SLICE_SECONDS, preparing_again=lease.job["id"] not in self._workspaces)
        workspace = self._workspace(lease.job)
        piece = workspace.advance(lease.checkpoint, lease.outcomes, lambda: clock.is_up() or interrupted())
        if piece.outcome is None or not lease.is_root:
            return _within_limit(lease.continued(piece.task, piece.children, piece.outcome, piece.progress))
        result = Result.model_validate(piece.outcome)
        return lease.ended(ending("succeeded", Progress.of_finished(result), result))

    def _workspace(self, job: Json) -> Workspace:
        if job["id"] not in self._workspaces:
            # What a workspace holds depends on its criterion, so the process is measured instead.
            if self._workspaces and psutil.Process().memory_info().rss > _CROWDED_BYTES:
                self._workspaces.clear()
            spec = _spec_of(job)
            table = self._table(spec.dataset)
            test_table = self._table(spec.test_dataset) if spec.test_dataset else None
            self._workspaces[job["id"]] = Workspace(spec, table, test_table, self._scorers)
        return self._workspaces[job["id"]]

    def _table(self, dataset_id: str) -> Table:
        if dataset_id not in self._tables:
            self._tables[dataset_id] = load_table(self._connection, dataset_id)
        return self._tables[dataset_id]


def _within_limit(done: Json) -> Json:
    """Redis writes each slice to disk, twice a second, and serves nobody meanwhile. An outcome is written only once."""
    saved = done["slice"]
    size = sum(map(len, [saved["checkpoint"], saved["report"], *saved["children"]]))
    if size > MOST_SAVED_BYTES:
        raise SearchError(
            f"The search's checkpoint has grown to {size / 2**20:,.0f} MiB, and the limit is "
            f"{MOST_SAVED_BYTES // 2**20} MiB. Use a smaller population or `top`, or fewer features."
        )
    return done


def _spec_of(job: Json) -> JobRequest:
    """Strict, unlike every other read: to pass over a setting would be to answer another question."""
    try:
        return JobRequest.model_validate_json(upgraded("job", job)["spec"])
    except ValidationError as error:
        raise FormatError(job["id"]) from error


def _explain(error: Exception, lease: Lease) -> str:
    if isinstance(error, SearchError | SpecError | TableError | FormatError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Give the workers more, or use fewer rows or features."
    logger.error("a slice failed", exc_info=error, extra={"job_id": lease.job["id"], "task": lease.task})
    return f"featsieve has a fault: {type(error).__name__}: {error}. The worker's log has the details."
