"""What runs in a reader process: from an uploaded file or a source to stored cells.

Parsers hold the GIL for seconds and can exhaust memory, so the API's own process runs none.
"""

from dataclasses import dataclass
from pathlib import Path

from featsieve.data.reading import Limits, ReadOptions, read_json_body, read_table
from featsieve.data.sources import read_source
from featsieve.data.table import Table
from featsieve.types import Json
from featsieve_store.cells import Cells, StagedTable


@dataclass(frozen=True)
class FileReading:
    """An upload that waits in a temporary file."""

    path: Path
    filename: str | None
    options: ReadOptions | None
    """None for a JSON body, which holds its own."""

    def read(self, limits: Limits) -> tuple[Table, Json]:
        if self.options is None:
            return read_json_body(_consume(self.path), limits)
        return read_table(_consume(self.path), self.filename, self.options, limits), {}


@dataclass(frozen=True)
class SourceReading:
    """A table that is read where it lies."""

    source: str
    options: ReadOptions
    prefixes: list[str]
    """All that its tenant may read."""

    def read(self, limits: Limits) -> tuple[Table, Json]:
        return read_source(self.source, self.options, limits, self.prefixes), {}


Reading = FileReading | SourceReading


def read_and_stage(reading: Reading, limits: Limits, cells: Cells, dataset_id: str) -> tuple[StagedTable, Json]:
    """The staged table, and the keys of a JSON body that say nothing about reading it."""
    table, others = reading.read(limits)
    return cells.stage(dataset_id, table), others


def warm_up() -> None:
    """Loads the parsers, so that the first upload does not wait for them."""
    read_table(b"x,y\n1.5,a\n2.5,a\n0.5,b\n3.5,b\n", None, ReadOptions(target="y"), Limits())


def _consume(path: Path) -> bytes:
    content = path.read_bytes()
    path.unlink()
    return content
