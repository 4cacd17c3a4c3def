"""What runs in a process beside the API's: drawing holds the GIL, and a table's cells can take gigabytes."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.to_process

from featsieve.data.table import Table
from featsieve.errors import TableError
from featsieve.report.export import write_chosen_columns
from featsieve.wire.models import Dataset, Job
from featsieve_service.api.errors import HttpError
from featsieve_service.pages.rendering import Site, job_page
from featsieve_store.cells import Cells

Made = TypeVar("Made")
Arguments = TypeVarTuple("Arguments")

_DRAWERS = anyio.CapacityLimiter(2)


async def in_process(function: Callable[[*Arguments], Made], *arguments: *Arguments) -> Made:
    """Calls the function in another process. Its arguments and its answer must pickle."""
    try:
        return await anyio.to_process.run_sync(function, *arguments, cancellable=True, limiter=_DRAWERS)
    except (anyio.BrokenWorkerProcess, MemoryError):
        raise HttpError(503, "The process that made this died, most likely for want of memory. Try again.") from None


def _table(cells: Cells, dataset_id: str) -> Table | None:
    """None if the dataset was deleted a moment ago."""
    try:
        return cells.load(dataset_id)
    except TableError:
        return None


def drawn_job_page(cells: Cells, job: Job, dataset: Dataset | None, site: Site | None, test_name: str | None) -> str:
    return job_page(job, dataset, _table(cells, dataset.id) if dataset else None, site, test_name)


def export_columns(cells: Cells, dataset_id: str, indices: list[int], path: Path) -> None:
    if table := _table(cells, dataset_id):
        write_chosen_columns(table, indices, path)
