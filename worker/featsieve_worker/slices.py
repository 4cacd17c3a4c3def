"""Running one slice of a leased task."""

import logging
import time
from collections.abc import Callable

import redis

from featsieve.errors import SearchError, SpecError, TableError
from featsieve.execution.progress import merge
from featsieve.migrations import FormatError
from featsieve.planning.plan import CHECKPOINT_BYTES, DEFAULT_MEMORY_LIMIT
from featsieve.result import Progress, Result
from featsieve.types import Json
from featsieve_store.cells import Cells
from featsieve_store.connection import Connection
from featsieve_store.errors import StorageUnreachableError, UnknownIdError
from featsieve_store.leases import Lease
from featsieve_store.records import ending, from_reports
from featsieve_worker.memory import Workspaces

logger = logging.getLogger("featsieve.worker")

SLICE_SECONDS = 0.5
# The first slice is short, so that a job that is cancelled early has a best subset. So is the first after a crash:
# saving it resets the count of crashes, so that only a task that keeps crashing at one point reaches the limit.
UNPROVEN_SLICE_SECONDS = 0.1
MOST_SAVED_BYTES = 16 * 2**20
_LONGEST_SLICE_SECONDS = 2.5
_SAVED_BYTES_A_SECOND = CHECKPOINT_BYTES / _LONGEST_SLICE_SECONDS


def slice_seconds(lease: Lease) -> float:
    """The more that a job saves, the less often it does, so that none writes 50 MB a minute to Redis."""
    if lease.unproven:
        return UNPROVEN_SLICE_SECONDS
    return min(max(lease.turn_bytes / _SAVED_BYTES_A_SECOND, SLICE_SECONDS), _LONGEST_SLICE_SECONDS)


class _SliceClock:
    """Where a job had to be prepared again, its slice works for as long as that took, up to the longest slice.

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
            prepared_for = now - self._started
            latest = self._started + _LONGEST_SLICE_SECONDS
            self._deadline = max(self._deadline, min(now + prepared_for, latest))
        return now > self._deadline


class SliceRunner:
    """Has the engine work on a leased task, and says what to save."""

    def __init__(
        self, connection: Connection, memory_limit: int = DEFAULT_MEMORY_LIMIT, storage: str | None = None
    ) -> None:
        self._connection = connection
        self._cells = Cells(connection, storage)
        self._workspaces = Workspaces(connection, self._cells, memory_limit)

    def run(self, lease: Lease, interrupted: Callable[[], bool]) -> Json:
        """What to save. Trouble with Redis or the storage is raised; any other error fails the task."""
        if lease.given_up:
            return self._failure(lease, lease.given_up)
        try:
            done = self._advance(lease, interrupted)
        except (redis.RedisError, StorageUnreachableError):
            raise
        except Exception as error:
            return self._failure(lease, _explain(error, lease))
        if "ending" in done:
            self._workspaces.drop(lease.job["id"])
        return done

    def tidy(self) -> None:
        self._workspaces.tidy()

    def _failure(self, lease: Lease, cause: str) -> Json:
        self._workspaces.drop(lease.job["id"])
        if lease.is_root:
            return lease.ended(ending("failed", self._last_progress(lease), error=cause))
        return lease.failed(cause)

    def _last_progress(self, lease: Lease) -> Progress | None:
        tenant = lease.job["tenant"]
        try:
            record = self._connection.call("get_job", tenant=tenant, id=lease.job["id"])
            if record.get("reports"):
                return from_reports(merge, record, self._cells.load_info(record["dataset"]))
        except redis.RedisError:
            raise
        except UnknownIdError:
            pass  # The job has been deleted meanwhile.
        except Exception:
            logger.exception("a failed job's progress cannot be read", extra={"job_id": lease.job["id"]})
        return None

    def _advance(self, lease: Lease, interrupted: Callable[[], bool]) -> Json:
        preparing_again = not lease.unproven and lease.job["id"] not in self._workspaces
        clock = _SliceClock(slice_seconds(lease), preparing_again)
        workspace = self._workspaces.of(lease.job)
        piece = workspace.advance(lease.checkpoint, lease.outcomes, lambda: clock.is_up() or interrupted())
        if piece.outcome is None or not lease.is_root:
            at_once = max(int(CHECKPOINT_BYTES / workspace.checkpoint_bytes), 1) if piece.children else 1
            return _within_limit(lease.continued(piece.task, piece.children, piece.outcome, piece.progress, at_once))
        result = Result.model_validate(piece.outcome)
        return lease.ended(ending("succeeded", Progress.of_finished(result), result))


def _within_limit(done: Json) -> Json:
    """Redis writes each slice to disk, and serves nobody meanwhile. An outcome is written only once."""
    saved = done["slice"]
    size = sum(map(len, [saved["checkpoint"], saved["report"], *saved["children"]]))
    if size > MOST_SAVED_BYTES:
        raise SearchError(
            f"The search's checkpoint has grown to {size / 2**20:,.0f} MiB, and the limit is "
            f"{MOST_SAVED_BYTES // 2**20} MiB. Use a smaller population or `top`, or fewer features."
        )
    return done


def _explain(error: Exception, lease: Lease) -> str:
    if isinstance(error, SearchError | SpecError | TableError | FormatError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Give the workers more, or use fewer rows or features."
    logger.error("a slice failed", exc_info=error, extra={"job_id": lease.job["id"], "task": lease.task})
    return f"featsieve has a fault: {type(error).__name__}: {error}. The worker's log has the details."
