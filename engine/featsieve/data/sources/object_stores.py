"""Files in S3, GCS and Azure, through obstore, which takes its credentials from the usual variables.

A store's own error may quote those, so none is passed on: each becomes a message of ours.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from obstore import exceptions
from obstore.store import ObjectStore, from_url

from featsieve.data.reading.streaming.scan import TableFile
from featsieve.data.sources.addresses import Address
from featsieve.errors import TableError

# Someone is waiting for the reply, and obstore would try for three minutes.
_RETRIES = 3
_RETRY_TIME = timedelta(seconds=15)
_BUFFER_BYTES = 2**22
# obstore gives a request 30 seconds.
_MOST_REQUEST_BYTES = 16 * 2**20


def stored_file(address: Address) -> TableFile | None:
    """None where there is no such object, or just an empty one that marks a folder."""
    if not address.segments:
        return None
    with _in_our_words():
        store = _store(address)
        try:
            size = store.head(address.path)["size"]
        except (FileNotFoundError, exceptions.NotFoundError, exceptions.PermissionDeniedError):
            # A policy that opens a folder need not open the key of the folder's own name.
            return None
    return _file(store, address, address.segments[-1], size) if size else None


def stored_folder(folder: Address) -> Iterator[TableFile]:
    """The objects under the folder, at any depth."""
    with _in_our_words():
        store = _store(folder)
        for page in store.list(folder.path or None):
            for entry in page:
                address = Address.of(f"{folder.bucket}/{entry['path']}")
                if address != folder and address.is_within(folder):
                    yield _file(store, address, "/".join(address.segments[len(folder.segments) :]), entry["size"])


def _store(address: Address) -> ObjectStore:
    return from_url(f"{address.bucket}", retry_config={"max_retries": _RETRIES, "retry_timeout": _RETRY_TIME})


def _file(store: ObjectStore, address: Address, name: str, size: int) -> TableFile:
    def open_object() -> io.BufferedReader:
        return io.BufferedReader(_StoredBytes(store, address.path, size), _BUFFER_BYTES)

    return TableFile(name, f"{address.bucket}/{address.path}", size, open_object, is_remote=True)


class _StoredBytes(io.RawIOBase):
    """An object as one of Python's own files, which gzip and the text decoder need."""

    def __init__(self, store: ObjectStore, key: str, size: int) -> None:
        self._store = store
        self._key = key
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), self._size - self._position, _MOST_REQUEST_BYTES)
        if length:
            with _in_our_words():
                content = self._store.get_range(self._key, start=self._position, length=length)
            length = len(content)
            buffer[:length] = memoryview(content)
            self._position += length
        return length

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_MOST_REQUEST_BYTES), b""))


@contextmanager
def _in_our_words() -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError, PermissionError):
        raise TableError("The object store refused the credentials for this `source`, or has none for it.") from None
    except (exceptions.BaseError, OSError, ValueError):
        raise TableError(
            "The object store did not give this `source`. Check the bucket's name, and that the environment has the "
            "store's endpoint, its region and credentials that may list and read it."
        ) from None
