"""Runs a job's tasks in this process, exactly as workers would run them between them."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from queue import LifoQueue

from threadpoolctl import ThreadpoolController

from featsieve.data.table import Table
from featsieve.execution.progress import merge, result_so_far
from featsieve.execution.tasks import Slice, Workspace
from featsieve.execution.threaded import Cores
from featsieve.machine import usable_memory
from featsieve.planning.plan import plan
from featsieve.result import Progress, Result
from featsieve.spec import Spec
from featsieve.types import Json

MACHINE_MEMORY = usable_memory()
_SLICE_SECONDS = 0.2
_Path = tuple[int, ...]
_thread_pools = cache(ThreadpoolController)


class _Stopped(Exception):
    """Another of the job's threads has failed or been interrupted."""


class InProcessJob:
    """A planned job, whose tasks take turns on some of this machine's cores."""

    def __init__(self, spec: Spec, table: Table, test_table: Table | None = None, cores: int = 1) -> None:
        """Raises SpecError if the spec cannot run on the table."""
        planned = plan(spec, table.info, test_table.info if test_table else None, MACHINE_MEMORY)
        self.spec = planned.spec
        self._tables = table, test_table
        self._cores = Cores(max(min(cores, MACHINE_MEMORY // planned.estimate.memory_bytes), 1))
        # A task takes one for as long as it runs, so no more tasks run at once than there are cores.
        self._workspaces: LifoQueue[Workspace | None] = LifoQueue()
        for _ in range(self._cores.count):
            self._workspaces.put(None)
        self._reports: dict[_Path, Json] = {}
        self._reporting = threading.Lock()
        self._failure: list[BaseException] = []

    def run(self, on_progress: Callable[[Progress], None] | None = None) -> Result:
        """Raises SearchError if no subset could be scored."""
        # BLAS's own threads would compete with ours, and make its rounding depend on how many there are.
        limited = _thread_pools().limit(limits=1, user_api="blas") if self.spec.criterion.compiled else nullcontext()
        with limited, self._cores.helpers:
            return Result.model_validate(self._finish((), None, on_progress))

    def result_so_far(self) -> Result | None:
        """The best up to the last call of `on_progress`, for a run that was interrupted."""
        return result_so_far(list(self._reports.values()), self._tables[0].info)

    def _finish(self, path: _Path, task: Json | None, on_progress: Callable[[Progress], None] | None) -> Json:
        outcomes: list[Json] = []
        while (done := self._until_fork(path, task, outcomes, on_progress)).outcome is None:
            task = done.task
            children = [((*path, place), child, on_progress) for place, child in enumerate(done.children)]
            if self._cores.count > 1:
                outcomes = self._side_by_side(children)
            else:
                outcomes = [self._finish(*each) for each in children]
        return done.outcome

    def _side_by_side(self, children: list[tuple[_Path, Json, Callable[[Progress], None] | None]]) -> list[Json]:
        def finish(child: tuple[_Path, Json, Callable[[Progress], None] | None]) -> Json:
            try:
                return self._finish(*child)
            except BaseException as error:
                self._failure.append(error)
                raise

        with ThreadPoolExecutor(self._cores.count, "featsieve") as threads:
            try:
                return list(threads.map(finish, children))
            except BaseException as error:
                self._failure.append(error)
                raise self._failure[0] from None

    def _must_pause(self, end: float) -> bool:
        return bool(self._failure) or time.perf_counter() > end

    def _until_fork(
        self, path: _Path, task: Json | None, outcomes: list[Json], on_progress: Callable[[Progress], None] | None
    ) -> Slice:
        workspace = self._workspaces.get()
        self._cores.tasks.add(path)
        try:
            while not self._failure:
                workspace = workspace or Workspace(
                    self.spec, *self._tables, cores=self._cores, is_watched=bool(on_progress)
                )
                end = time.perf_counter() + (_SLICE_SECONDS if on_progress else math.inf)
                done = workspace.advance(task, outcomes, partial(self._must_pause, end))
                with self._reporting:
                    for child in range(len(outcomes)):
                        del self._reports[*path, child]
                    self._reports[path] = done.progress
                    if on_progress:
                        on_progress(merge(list(self._reports.values()), self._tables[0].info))
                if done.outcome is not None or done.children:
                    return done
                task = done.task
                outcomes = []
            raise _Stopped
        finally:
            self._cores.tasks.remove(path)
            self._workspaces.put(workspace)


def select(spec: Spec, table: Table, test_table: Table | None = None, cores: int = 1) -> Result:
    """Plan a job and run it to its end."""
    return InProcessJob(spec, table, test_table, cores).run()
