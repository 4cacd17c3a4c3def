"""Datasets, uploaded and built in."""

import asyncio
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from cachetools import LRUCache

from featsieve.data.bundled import BUNDLED, load_bundled
from featsieve.data.codec import digest, encode
from featsieve.data.table import TableInfo
from featsieve.types import Json
from featsieve.wire.models import Dataset, DatasetHeading, DatasetSummary, Page
from featsieve_store.cells import StagedTable, outline
from featsieve_store.connection import AsyncConnection
from featsieve_store.errors import ConflictError, UnknownIdError
from featsieve_store.records import Creation, dataset_summary, page_of, read_field, tag_fields

# Twice the features of the widest table that the default limits allow.
_CACHED_FEATURES = 200_000


class Datasets:
    def __init__(self, connection: AsyncConnection) -> None:
        self._call = connection.call
        self._known: LRUCache[str, Dataset] = LRUCache(_CACHED_FEATURES, _weight)

    async def create(
        self, creation: Creation, staged: StagedTable, name: str, ttl: int | None, tags: dict[str, str]
    ) -> Dataset:
        summary = json.dumps({"name": name, "sha256": staged.sha256, **staged.outline})
        record = await self._call(
            "create_dataset",
            **creation.arguments(),
            dataset={"id": staged.id, "summary": summary, **tag_fields(tags, staged.bytes)},
            info=staged.info,
            parts=staged.parts,
            ttl=ttl,
        )
        return await self.get(creation.tenant, record["id"])

    async def discard_upload(self, dataset_id: str) -> None:
        """Frees staged cells now, unless they became a dataset."""
        await self._call("discard_upload", id=dataset_id)

    async def get(self, tenant: str, dataset_id: str) -> Dataset:
        if dataset_id in BUNDLED:
            return _bundled(dataset_id)[1]
        # A dataset never changes, but Redis has the last word on whether it is there and whose it is.
        dataset = self._known.get(dataset_id)
        record = await self._call("get_dataset", tenant=tenant, id=dataset_id, with_info=dataset is None)
        if dataset is None:
            dataset = self._known[dataset_id] = await asyncio.to_thread(_uploaded, record)
        return dataset

    async def find(self, tenant: str, dataset_id: str) -> Dataset | None:
        """None once it has been deleted, which its jobs outlive."""
        with suppress(UnknownIdError):
            return await self.get(tenant, dataset_id)
        return None

    async def names(self, tenant: str, dataset_ids: Iterable[str]) -> dict[str, str]:
        """By id, for those that have not been deleted."""
        return {each: found.name for each in sorted(set(dataset_ids)) if (found := await self.find(tenant, each))}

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
        await self._call("delete_dataset", tenant=tenant, id=dataset_id)


def _weight(dataset: Dataset) -> int:
    return min(_CACHED_FEATURES, len(dataset.features) + 100)


def _described(summary: DatasetSummary, info: TableInfo) -> Dataset:
    return Dataset(**{field: getattr(summary, field) for field in DatasetHeading.model_fields}, **dict(info))


def _uploaded(record: Json) -> Dataset:
    return _described(dataset_summary(record), read_field(TableInfo, record, "info"))


@cache
def _bundled(name: str) -> tuple[DatasetSummary, Dataset]:
    table = load_bundled(name)
    heading = {"id": name, "name": name, "bytes": 0, "created_at": None, "expires_at": None}
    summary = DatasetSummary.model_validate(heading | {"sha256": digest(encode(table))} | outline(table))
    return summary, _described(summary, table.info)
