"""A table's cells in Redis. They are large, so they travel part by part and never through Lua or the event loop."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from featsieve.data.bundled import BUNDLED, load_bundled
from featsieve.data.codec import decode, digest, encode
from featsieve.data.table import Table, TableInfo
from featsieve_store.connection import Connection, key, refusing_when_full
from featsieve_store.records import read_field

STAGED_SECONDS = 150


@dataclass(frozen=True)
class StagedTable:
    """Cells that are in Redis and will expire, unless `Datasets.create` adopts them."""

    id: str
    parts: int
    bytes: int
    sha256: str
    info: str
    outline: dict[str, str | int]


def outline(table: Table) -> dict[str, str | int]:
    info = table.info
    counts = {"feature_count": len(info.features), "class_count": len(info.classes)}
    return {"rows": info.rows, "target": info.target, **counts}


def stage_table(connection: Connection, dataset_id: str, table: Table) -> StagedTable:
    parts, cells = encode(table), key("cells", dataset_id)
    with refusing_when_full():
        for part in parts:
            together = connection.client_for(len(part)).pipeline()
            together.rpush(cells, memoryview(part))
            together.expire(cells, STAGED_SECONDS)
            together.execute()
    info = table.info.model_dump_json()
    return StagedTable(dataset_id, len(parts), sum(map(len, parts)) + len(info), digest(parts), info, outline(table))


def load_table(connection: Connection, dataset_id: str) -> Table:
    """The caller must have checked whose dataset this is."""
    if dataset_id in BUNDLED:
        return load_bundled(dataset_id)
    return decode(_stored_parts(connection, dataset_id))


def load_info(connection: Connection, tenant: str, dataset_id: str) -> TableInfo:
    if dataset_id in BUNDLED:
        return load_bundled(dataset_id).info
    return read_field(TableInfo, connection.call("get_dataset", tenant=tenant, id=dataset_id, with_info=True), "info")


def _stored_parts(connection: Connection, dataset_id: str) -> Iterator[bytes]:
    for place in itertools.count():
        if not isinstance(part := connection.redis.lindex(key("cells", dataset_id), place), bytes):
            return
        yield part
