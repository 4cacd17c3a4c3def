"""Cells in an object store, as DATASET/PART. Each part is one request, so a crash leaves no hidden multipart upload."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import from_url

from featsieve.data.codec import Part
from featsieve_store.errors import StorageFullError, StorageUnreachableError
from featsieve_store.storage.base import MARKER, fresh_identity, identity_in

if TYPE_CHECKING:
    from obstore.store import ObjectStore

# obstore's own retries last for minutes, and a caller is waiting.
_RETRIES = 3
_RETRY_TIME = timedelta(seconds=10)
_INSUFFICIENT_STORAGE = "507"


class BucketStorage:
    """obstore takes the credentials from the usual variables, such as AWS_ACCESS_KEY_ID."""

    def __init__(self, address: str) -> None:
        self._address = address

    def identify(self, create: bool = False) -> str | None:
        marker = self.get(MARKER, 0)
        if create and marker is None:
            # Where another process came first, its id holds.
            with self._in_our_words(), suppress(AlreadyExistsError):
                self._objects.put(f"{MARKER}/0", fresh_identity(), mode="create")
            marker = self.get(MARKER, 0)
        return identity_in(marker)

    def put(self, dataset_id: str, place: int, part: Part) -> None:
        with self._in_our_words():
            self._objects.put(f"{dataset_id}/{place}", part, use_multipart=False)

    def get(self, dataset_id: str, place: int) -> Part | None:
        with self._in_our_words(), suppress(FileNotFoundError):
            return memoryview(self._objects.get(f"{dataset_id}/{place}").bytes())
        return None

    def delete(self, dataset_id: str) -> None:
        with self._in_our_words():
            for part in self._objects.list(dataset_id).collect():
                with suppress(FileNotFoundError):
                    self._objects.delete(part["path"])

    @cached_property
    def _objects(self) -> "ObjectStore":
        return from_url(self._address, retry_config={"max_retries": _RETRIES, "retry_timeout": _RETRY_TIME})

    @contextmanager
    def _in_our_words(self) -> Iterator[None]:
        """obstore's messages quote the server's reply, which may repeat a key. Only its status and code are kept."""
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            status = re.search(r"status code: (\d{3})", str(error))
            code = re.search(r"<Code>([A-Za-z]+)</Code>", str(error))
            if status is None:
                cause = "it does not answer, or its endpoint or credentials are not set"
            elif status[1] == _INSUFFICIENT_STORAGE:
                raise StorageFullError(f"The storage {self._address} is full. Delete datasets.") from None
            else:
                cause = f"it answers {status[1]} {code[1] if code else ''}".strip()
            raise StorageUnreachableError(f"The storage {self._address} cannot be used: {cause}.") from None
