"""Cells in Redis, for an API and workers that share nothing else. They never pass through Lua."""

from featsieve.data.codec import Part
from featsieve_store.connection import Connection, key

IN_REDIS = "redis"
"""This storage's id."""


class RedisStorage:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def identify(self, create: bool = False) -> str:
        return IN_REDIS

    def put(self, dataset_id: str, place: int, part: Part) -> None:
        with self._connection.client_for(len(part)) as client:
            client.rpush(key("cells", dataset_id), memoryview(part))

    def get(self, dataset_id: str, place: int) -> Part | None:
        with self._connection.client_for(0) as client:
            part = client.lindex(key("cells", dataset_id), place)
        return part if isinstance(part, bytes) else None

    def delete(self, dataset_id: str) -> None:
        with self._connection.client_for(0) as client:
            client.unlink(key("cells", dataset_id))
