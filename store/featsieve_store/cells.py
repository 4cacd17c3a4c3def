"""Tables' cells. They lie in a storage, and Redis knows at every moment whose they are.

Before the first part is written, and again when its dataset is deleted, an id is listed in Redis as unowned. Whatever
stays on that list is removed by `collect`. So a crash leaves no cells behind, and no dataset without its cells.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from featsieve.data.bundled import BUNDLED, load_bundled
from featsieve.data.codec import Part, decode, decode_info, digest, encode
from featsieve.data.table import Table, TableInfo
from featsieve.errors import TableError
from featsieve_store.connection import Connection
from featsieve_store.errors import InterruptedUploadError, StorageUnreachableError
from featsieve_store.records import upgraded
from featsieve_store.storage.base import Storage
from featsieve_store.storage.folder import FolderStorage
from featsieve_store.storage.in_redis import IN_REDIS, RedisStorage


@dataclass(frozen=True)
class StagedTable:
    """Cells that are stored and will be collected, unless `Datasets.create` adopts them."""

    id: str
    parts: int
    bytes: int
    sha256: str
    outline: dict[str, str | int]


def outline(table: Table) -> dict[str, str | int]:
    """What a list of datasets says of the table."""
    info = table.info
    counts = {"feature_count": len(info.features), "class_count": len(info.classes)}
    return {"rows": info.rows, "target": info.target, **counts}


class Cells:
    """Writes to the storage at `address`, or with none to Redis. Its calls block. It can be sent to another process."""

    def __init__(self, connection: Connection, address: str | None = None) -> None:
        self.address = address
        self._connection = connection
        self._in_redis = RedisStorage(connection)
        self._storage = _storage_at(address) if address else self._in_redis

    def __reduce__(self) -> tuple[Callable[..., "Cells"], tuple[str, str | None]]:
        return _cells_of_this_process, (self._connection.url, self.address)

    def identify(self) -> str | None:
        """The id of the storage, or None if no API has used it yet."""
        return self._storage.identify()

    def stage(self, dataset_id: str, table: Table) -> StagedTable:
        parts = encode(table)
        staged = StagedTable(dataset_id, len(parts), sum(map(len, parts)), digest(parts), outline(table))
        upload = {"id": dataset_id, "storage": self._storage.identify(create=True)}
        self._connection.call("create_upload", **upload)
        for place, part in enumerate(parts):
            self._storage.put(dataset_id, place, part)
            if not self._connection.call("renew_upload", **upload)["staged"]:
                raise InterruptedUploadError("Storing the table was interrupted, so nothing was stored. Send it again.")
        return staged

    def load(self, dataset_id: str) -> Table:
        """The caller must have checked whose dataset this is. Raises TableError if it has gone."""
        if dataset_id in BUNDLED:
            return load_bundled(dataset_id)
        return decode(self._parts(dataset_id))

    def load_info(self, dataset_id: str) -> TableInfo:
        """As `load`, without reading most of the cells."""
        if dataset_id in BUNDLED:
            return load_bundled(dataset_id).info
        return decode_info(self._parts(dataset_id))

    def remove(self, storage_id: str, dataset_id: str) -> None:
        """Frees cells that no dataset owns."""
        self._storage_with(storage_id).delete(dataset_id)
        self._connection.call("forget_unowned", storage=storage_id, id=dataset_id)

    def collect(self) -> None:
        """Frees the cells of what has expired, and whatever a crash has left."""
        self._collect_in(IN_REDIS)
        if self.address and (storage_id := self._storage.identify(create=True)):
            self._collect_in(storage_id)

    def _collect_in(self, storage_id: str) -> None:
        trouble = None
        for dataset_id in self._connection.call("claim_unowned", storage=storage_id):
            try:
                self.remove(storage_id, dataset_id)
            except StorageUnreachableError as error:
                # One file that may not be deleted must not hold up the rest.
                trouble = error
        if trouble:
            raise trouble

    def _parts(self, dataset_id: str) -> Iterator[Part]:
        record = self._connection.call("get_any_dataset", id=dataset_id)
        if not record:
            raise TableError("The dataset has been deleted.")
        storage = self._storage_with(upgraded("dataset", record)["storage"])
        for place in itertools.count():
            part = storage.get(dataset_id, place)
            if part is None:
                return
            yield part

    def _storage_with(self, storage_id: str) -> Storage:
        if storage_id == IN_REDIS:
            return self._in_redis
        if storage_id != self._storage.identify():
            named = f"names another, {self.address}" if self.address else "is not set"
            raise StorageUnreachableError(f"The dataset's cells lie in a storage, and FEATSIEVE_STORAGE {named}.")
        return self._storage


def _storage_at(address: str) -> Storage:
    if "://" not in address:
        return FolderStorage(Path(address))
    # Only a process that uses a bucket pays for loading obstore.
    from featsieve_store.storage.bucket import BucketStorage

    return BucketStorage(address)


@cache
def _cells_of_this_process(redis_url: str, address: str | None) -> Cells:
    return Cells(Connection(redis_url), address)
