"""Datasets, uploaded and built in."""

import asyncio
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

import redis
from cachetools import LRUCache
from pydantic import ValidationError

from featsieve.data.bundled import BUNDLED, load_bundled
from featsieve.data.codec import digest, encode
from featsieve.data.table import TableInfo
from featsieve.errors import TableError
from featsieve.migrations import FormatError
from featsieve.types import Json
from featsieve.wire.models import Dataset, DatasetHeading, DatasetSummary, Page
from featsieve_store.cells import Cells, StagedTable, outline
from featsieve_store.connection import AsyncConnection
from featsieve_store.errors import ConflictError, RefusedError, UnknownIdError
from featsieve_store.records import Creation, dataset_summary, page_of, tag_fields

# Twice the features of the widest table that the default limits allow.
_CACHED_FEATURES = 200_000
# The rest of a description takes about as much memory as so many features.
_FEATURES_A_RECORD = 100


class Datasets:
    """Datasets, from the API's side. Redis holds a short record of each, and the storage holds its table."""

    def __init__(self, connection: AsyncConnection, cells: Cells) -> None:
        self._call = connection.call
        self._cells = cells
        self._known: LRUCache[str, Dataset] = LRUCache(_CACHED_FEATURES, _weight)

    async def create(
        self, creation: Creation, staged: StagedTable, name: str, ttl: int | None, tags: dict[str, str]
    ) -> Dataset:
        """Adopts the staged cells."""
        summary = json.dumps({"name": name, "sha256": staged.sha256, **staged.outline})
        record = await self._call(
            "create_dataset",
            **creation.arguments(),
            dataset={"id": staged.id, "summary": summary, **tag_fields(tags, staged.bytes)},
            parts=staged.parts,
            ttl=ttl,
        )
        return await self.get(creation.tenant, record["id"])

    async def discard_upload(self, dataset_id: str) -> None:
        """Frees staged cells now, unless they became a dataset."""
        await self._free(dataset_id, await self._call("discard_upload", id=dataset_id))

    async def get(self, tenant: str, dataset_id: str) -> Dataset:
        if dataset_id in BUNDLED:
            return _bundled(dataset_id)[1]
        # A dataset never changes, but Redis has the last word on whether it is there and whose it is.
        record = await self._call("get_dataset", tenant=tenant, id=dataset_id)
        if dataset := self._known.get(dataset_id):
            return dataset
        try:
            dataset = await asyncio.to_thread(self._uploaded, record)
        except TableError:
            # If it was deleted a moment ago, that is the error to give.
            await self._call("get_dataset", tenant=tenant, id=dataset_id)
            raise
        self._known[dataset_id] = dataset
        return dataset

    async def find(self, tenant: str, dataset_id: str) -> Dataset | None:
        """None once it has been deleted, which its jobs outlive, or if its cells are lost."""
        with suppress(UnknownIdError, TableError):
            return await self.get(tenant, dataset_id)
        return None

    async def names(self, tenant: str, dataset_ids: Iterable[str]) -> dict[str, str]:
        """By id, for those that have not been deleted."""
        names = {}
        for dataset_id in sorted(set(dataset_ids)):
            if dataset_id in BUNDLED:
                names[dataset_id] = dataset_id
                continue
            with suppress(UnknownIdError):
                names[dataset_id] = dataset_summary(await self._call("get_dataset", tenant=tenant, id=dataset_id)).name
        return names

    async def page(self, tenant: str, limit: int, cursor: str | None, tags: Sequence[str] = ()) -> Page[DatasetSummary]:
        """Uploads, newest first, and then the built-in datasets, which have no tags."""
        built_in = [] if tags else [_bundled(name)[0] for name in BUNDLED]
        if cursor in BUNDLED:
            return page_of(built_in[BUNDLED.index(cursor) + 1 :], limit)
        records = await self._call("list_datasets", tenant=tenant, cursor=cursor, count=limit + 1, tags=tags)
        return page_of([*map(dataset_summary, records), *built_in], limit)

    async def delete(self, tenant: str, dataset_id: str) -> None:
        if dataset_id in BUNDLED:
            raise ConflictError(f"{dataset_id} is built in and takes no storage. Only uploads can be deleted.")
        await self._free(dataset_id, await self._call("delete_dataset", tenant=tenant, id=dataset_id))
        self._known.pop(dataset_id, None)

    async def _free(self, dataset_id: str, unowned: Json) -> None:
        if "storage" in unowned:
            # Should this fail, the cells are collected later.
            with suppress(redis.RedisError, RefusedError):
                await asyncio.to_thread(self._cells.remove, unowned["storage"], dataset_id)

    def _uploaded(self, record: Json) -> Dataset:
        summary = dataset_summary(record)
        try:
            return _described(summary, self._cells.load_info(summary.id))
        except ValidationError as error:
            raise FormatError(summary.id) from error


def _weight(dataset: Dataset) -> int:
    return min(_CACHED_FEATURES, len(dataset.features) + _FEATURES_A_RECORD)


def _described(summary: DatasetSummary, info: TableInfo) -> Dataset:
    return Dataset(**{field: getattr(summary, field) for field in DatasetHeading.model_fields}, **dict(info))


@cache
def _bundled(name: str) -> tuple[DatasetSummary, Dataset]:
    table = load_bundled(name)
    heading = {"id": name, "name": name, "bytes": 0, "created_at": None, "expires_at": None}
    summary = DatasetSummary.model_validate(heading | {"sha256": digest(encode(table))} | outline(table))
    return summary, _described(summary, table.info)
