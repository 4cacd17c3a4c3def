"""What runs in a reader process: from an uploaded file to cells in Redis.

Parsers hold the GIL for seconds and can exhaust memory, so the API's own process runs none.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from featsieve.data.reading import Limits, ReadOptions, read_json_body, read_table
from featsieve.types import Json
from featsieve_store.cells import StagedTable, stage_table
from featsieve_store.connection import Connection

_connection = cache(Connection)


@dataclass(frozen=True)
class Reading:
    path: Path
    filename: str | None
    options: ReadOptions | None
    """None for a JSON body, which holds its own."""
    limits: Limits


def read_and_stage(reading: Reading, redis_url: str, dataset_id: str) -> tuple[StagedTable, Json]:
    """The staged table, and the keys of a JSON body that say nothing about reading it."""
    others: Json = {}
    if reading.options is None:
        table, others = read_json_body(_consume(reading.path), reading.limits)
    else:
        table = read_table(_consume(reading.path), reading.filename, reading.options, reading.limits)
    return stage_table(_connection(redis_url), dataset_id, table), others


def warm_up() -> None:
    """Loads the parsers, so that the first upload does not wait for them."""
    read_table(b"x,y\n1.5,a\n2.5,a\n0.5,b\n3.5,b\n", None, ReadOptions(target="y"), Limits())


def _consume(path: Path) -> bytes:
    content = path.read_bytes()
    path.unlink()
    return content
