"""The tables and workspaces that a process keeps from one slice to the next, within its memory limit."""

from collections.abc import Sequence

from cachetools import LRUCache
from psutil import Process
from pydantic import ValidationError

from featsieve.data.bundled import BUNDLED
from featsieve.data.table import Table
from featsieve.execution.scorer_cache import ScorerCache
from featsieve.execution.tasks import Workspace
from featsieve.migrations import FormatError
from featsieve.planning.estimates import PROCESS_BYTES
from featsieve.types import Json
from featsieve.wire.models import JobRequest
from featsieve_store.cells import load_table
from featsieve_store.connection import Connection
from featsieve_store.records import upgraded

_MOST_WORKSPACES = 16
_SMALL_TABLES_BYTES = 64 << 20
"""Every estimate allows for these. A larger table is kept only for its jobs, and until the next `tidy`."""
_FEATURE_BYTES = 1500


def _weight(table: Table) -> int:
    return max(table.values.nbytes + _FEATURE_BYTES * len(table.info.features), _SMALL_TABLES_BYTES // 32)


class Workspaces:
    def __init__(self, connection: Connection, memory_limit: int) -> None:
        self._connection, self._limit = connection, memory_limit
        self._scorers = ScorerCache()
        self._small_tables: LRUCache[str, Table] = LRUCache(_SMALL_TABLES_BYTES, _weight)
        self._large_tables: dict[str, Table] = {}
        self._kept: dict[str, tuple[Json, JobRequest, Workspace]] = {}
        """By job, the least recently used first."""

    def __contains__(self, job_id: str) -> bool:
        return job_id in self._kept

    def of(self, job: Json) -> Workspace:
        """The job's workspace, with room for it to grow to its estimate."""
        _, spec, workspace = self._kept.pop(job["id"]) if job["id"] in self._kept else self._opened(job)
        while self._kept and not self._has_room_for(workspace):
            self.drop(next(iter(self._kept)))
            self._keep_tables(_datasets(spec))
        self._kept[job["id"]] = job, spec, workspace
        return workspace

    def drop(self, job_id: str) -> None:
        if job_id in self._kept:
            self._kept.pop(job_id)[2].close()

    def tidy(self, wanted: Sequence[str] = ()) -> None:
        """Let go of what ended jobs have left behind, but for the `wanted` datasets."""
        for job_id in [job_id for job_id, (job, *_) in self._kept.items() if not self._is_running(job)]:
            self.drop(job_id)
        self._keep_tables(wanted)

    def _opened(self, job: Json) -> tuple[Json, JobRequest, Workspace]:
        spec = _spec_of(job)
        self.tidy(_datasets(spec))
        tables = [self._table(name, job["tenant"], spec) for name in _datasets(spec)]
        return job, spec, Workspace(spec, tables[0], tables[1] if spec.test_dataset else None, self._scorers)

    def _is_running(self, job: Json) -> bool:
        """A job may have been cancelled, or have ended on another worker."""
        records = self._connection.call("get_jobs", tenant=job["tenant"], ids=[job["id"]])
        return any(record["state"] == "running" for record in records)

    def _has_room_for(self, workspace: Workspace) -> bool:
        if len(self._kept) >= _MOST_WORKSPACES:
            return False
        # A job that is waiting its turn seldom holds all that it may need, so the process is measured too.
        spare, estimated = self._limit - workspace.memory_bytes, (each.memory_bytes for *_, each in self._kept.values())
        return sum(each - PROCESS_BYTES for each in estimated) <= spare or _resident_bytes() - PROCESS_BYTES <= spare

    def _keep_tables(self, wanted: Sequence[str]) -> None:
        used = {*wanted, *(name for _, spec, _ in self._kept.values() for name in _datasets(spec))}
        self._large_tables = {name: table for name, table in self._large_tables.items() if name in used}

    def _table(self, name: str, tenant: str, spec: JobRequest) -> Table:
        if table := self._small_tables.get(name) or self._large_tables.get(name):
            return table
        if self._kept and name not in BUNDLED:
            stored = int(self._connection.call("get_dataset", tenant=tenant, id=name)["bytes"])
            while self._kept and _resident_bytes() + stored > self._limit:
                self.drop(next(iter(self._kept)))
                self._keep_tables(_datasets(spec))
        table = load_table(self._connection, name)
        (self._small_tables if _weight(table) <= _SMALL_TABLES_BYTES else self._large_tables)[name] = table
        return table


def _resident_bytes() -> int:
    return int(Process().memory_info().rss)


def _datasets(spec: JobRequest) -> list[str]:
    return [spec.dataset, spec.test_dataset] if spec.test_dataset else [spec.dataset]


def _spec_of(job: Json) -> JobRequest:
    """Strict, unlike every other read: to pass over a setting would be to answer another question."""
    try:
        return JobRequest.model_validate_json(upgraded("job", job)["spec"])
    except ValidationError as error:
        raise FormatError(job["id"]) from error
