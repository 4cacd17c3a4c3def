"""What every storage does."""

import secrets
from typing import Protocol

from featsieve.data.codec import Part

MARKER = "identity"
"""Beside the datasets, a folder or a bucket holds one part under this name. It is the storage's id."""


class Storage(Protocol):
    """Holds the numbered parts of encoded tables.

    Its methods raise `StorageFullError` and `StorageUnreachableError`, or Redis's own errors.
    """

    def identify(self, create: bool = False) -> str | None:
        """An id that goes with the contents, and so tells a storage from an empty folder that is mounted in its place.

        None if it has none yet, unless `create` gives it one.
        """

    def put(self, dataset_id: str, place: int, part: Part) -> None:
        """Stores a part for good. A dataset's parts come in order, from 0."""

    def get(self, dataset_id: str, place: int) -> Part | None:
        """None where there is no such part."""

    def delete(self, dataset_id: str) -> None:
        """Removes whatever there is of the dataset."""


def fresh_identity() -> bytes:
    return secrets.token_hex(8).encode()


def identity_in(marker: Part | None) -> str | None:
    return None if marker is None else bytes(marker).decode()
