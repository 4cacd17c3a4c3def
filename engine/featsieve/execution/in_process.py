"""Runs a job's tasks in this process, exactly as workers would run them between them."""

import math
import os
import time
from collections.abc import Callable

from featsieve.data.table import Table
from featsieve.execution.progress import merge, result_so_far
from featsieve.execution.tasks import Workspace
from featsieve.planning.plan import plan
from featsieve.result import Progress, Result
from featsieve.spec import Spec
from featsieve.types import Json

MACHINE_MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
_SLICE_SECONDS = 0.2


class InProcessJob:
    def __init__(self, spec: Spec, table: Table, test_table: Table | None = None) -> None:
        """Raises SpecError if the spec cannot run on the table."""
        self.spec = plan(spec, table.info, test_table.info if test_table else None, MACHINE_MEMORY).spec
        self._info, self._workspace = table.info, Workspace(self.spec, table, test_table)
        self._reports: dict[tuple[int, ...], Json] = {}

    def run(self, on_progress: Callable[[Progress], None] | None = None) -> Result:
        """Raises SearchError if no subset could be scored."""
        return Result.model_validate(self._finish((), None, on_progress))

    def result_so_far(self) -> Result | None:
        """The best up to the last call of `on_progress`, for a run that was interrupted."""
        return result_so_far(list(self._reports.values()), self._info)

    def _finish(self, path: tuple[int, ...], task: Json | None, on_progress: Callable[[Progress], None] | None) -> Json:
        outcomes: list[Json] = []
        while True:
            end = time.perf_counter() + (_SLICE_SECONDS if on_progress else math.inf)
            done = self._workspace.advance(task, outcomes, lambda end=end: time.perf_counter() > end)  # type: ignore[misc]
            for child in range(len(outcomes)):
                del self._reports[*path, child]
            self._reports[path] = done.progress
            if on_progress:
                on_progress(merge(list(self._reports.values()), self._info))
            if done.outcome is not None:
                return done.outcome
            task = done.task
            outcomes = [self._finish((*path, place), child, on_progress) for place, child in enumerate(done.children)]


def select(spec: Spec, table: Table, test_table: Table | None = None) -> Result:
    return InProcessJob(spec, table, test_table).run()
