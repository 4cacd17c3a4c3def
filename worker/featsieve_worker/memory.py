"""The tables and workspaces that a process keeps from one slice to the next, within its memory limit."""

from collections.abc import Sequence
from typing import NamedTuple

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
from featsieve_store.cells import Cells
from featsieve_store.connection import Connection
from featsieve_store.records import upgraded

_MOST_WORKSPACES = 16
_SMALL_TABLES_BYTES = 64 << 20
"""Every estimate allows for these. A larger table is kept only for its jobs, and until the next `tidy`."""
_MOST_SMALL_TABLES = 32
# What the description of one feature takes as Python objects.
_FEATURE_BYTES = 1500


def _weight(table: Table) -> int:
    return max(
        table.values.nbytes + _FEATURE_BYTES * len(table.info.features), _SMALL_TABLES_BYTES // _MOST_SMALL_TABLES
    )


class _OpenJob(NamedTuple):
    tenant: str
    datasets: list[str]
    workspace: Workspace


class Workspaces:
    """What each of a process's recent jobs has prepared, and their tables."""

    def __init__(self, connection: Connection, cells: Cells, memory_limit: int) -> None:
        self._connection = connection
        self._cells = cells
        self._limit = memory_limit
        self._scorers = ScorerCache()
        self._small_tables: LRUCache[str, Table] = LRUCache(_SMALL_TABLES_BYTES, _weight)
        self._large_tables: dict[str, Table] = {}
        self._kept: dict[str, _OpenJob] = {}
        """By the job's id, the least recently used first."""

    def __contains__(self, job_id: str) -> bool:
        return job_id in self._kept

    def of(self, job: Json) -> Workspace:
        """The job's workspace, with room for it to grow to its estimate."""
        opened = self._kept.pop(job["id"], None) or self._open(job)
        while self._kept and not self._has_room_for(opened.workspace):
            self._drop_oldest(opened.datasets)
        self._kept[job["id"]] = opened
        return opened.workspace

    def drop(self, job_id: str) -> None:
        if job_id in self._kept:
            self._kept.pop(job_id).workspace.close()

    def tidy(self, wanted: Sequence[str] = ()) -> None:
        """Let go of what ended jobs have left behind, but for the `wanted` datasets."""
        for job_id, opened in list(self._kept.items()):
            if not self._is_running(opened.tenant, job_id):
                self.drop(job_id)
        self._keep_tables(wanted)

    def _open(self, job: Json) -> _OpenJob:
        spec = _spec_of(job)
        datasets = _datasets(spec)
        self.tidy(datasets)
        table = self._table(spec.dataset, job["tenant"], datasets)
        test_table = self._table(spec.test_dataset, job["tenant"], datasets) if spec.test_dataset else None
        return _OpenJob(job["tenant"], datasets, Workspace(spec, table, test_table, self._scorers))

    def _is_running(self, tenant: str, job_id: str) -> bool:
        """A job may have been cancelled, or have ended on another worker."""
        records = self._connection.call("get_jobs", tenant=tenant, ids=[job_id])
        return any(record["state"] == "running" for record in records)

    def _has_room_for(self, workspace: Workspace) -> bool:
        if len(self._kept) >= _MOST_WORKSPACES:
            return False
        spare = self._limit - workspace.memory_bytes
        estimated = sum(each.workspace.memory_bytes - PROCESS_BYTES for each in self._kept.values())
        # A job that is waiting its turn seldom holds all that it may need, so the process is measured too.
        return estimated <= spare or _resident_bytes() - PROCESS_BYTES <= spare

    def _drop_oldest(self, wanted: Sequence[str]) -> None:
        self.drop(next(iter(self._kept)))
        self._keep_tables(wanted)

    def _keep_tables(self, wanted: Sequence[str]) -> None:
        used = set(wanted).union(*(each.datasets for each in self._kept.values()))
        self._large_tables = {name: table for name, table in self._large_tables.items() if name in used}

    def _table(self, name: str, tenant: str, wanted: Sequence[str]) -> Table:
        if table := self._small_tables.get(name) or self._large_tables.get(name):
            return table
        if self._kept and name not in BUNDLED:
            stored = int(self._connection.call("get_dataset", tenant=tenant, id=name)["bytes"])
            while self._kept and _resident_bytes() + stored > self._limit:
                self._drop_oldest(wanted)
        table = self._cells.load(name)
        if _weight(table) <= _SMALL_TABLES_BYTES:
            self._small_tables[name] = table
        else:
            self._large_tables[name] = table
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
