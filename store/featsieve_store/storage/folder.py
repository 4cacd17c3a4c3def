"""Cells in a folder, as DATASET/PART. obstore's own local store is not used, since it does not wait for the disk."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featsieve.data.codec import Part
from featsieve_store.errors import DiskFullError, StorageUnreachableError
from featsieve_store.storage.base import MARKER, fresh_identity, identity_in
from featsieve_store.storage.disk import require_room


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = root

    def identify(self, create: bool = False) -> str | None:
        if create and self.get(MARKER, 0) is None:
            self._mark()
        return identity_in(self.get(MARKER, 0))

    def put(self, dataset_id: str, place: int, part: Part) -> None:
        with self._in_our_words():
            require_room(self._root, len(part))
            _write(self._root / dataset_id / str(place), part)
            _sync(self._root)

    def get(self, dataset_id: str, place: int) -> Part | None:
        with self._in_our_words(), suppress(FileNotFoundError):
            return (self._root / dataset_id / str(place)).read_bytes()
        return None

    def delete(self, dataset_id: str) -> None:
        with self._in_our_words():
            # Another API may be deleting the same files.
            while (self._root / dataset_id).exists():
                with suppress(FileNotFoundError):
                    shutil.rmtree(self._root / dataset_id)
            _sync(self._root)

    def _mark(self) -> None:
        identity = fresh_identity()
        draft = self._root / f"{MARKER}.{identity.decode()}"
        with self._in_our_words():
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                _write(draft / "0", identity)
                # This fails where another process came first, and then its id holds.
                draft.rename(self._root / MARKER)
            except OSError as error:
                shutil.rmtree(draft, ignore_errors=True)
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
            _sync(self._root)

    @contextmanager
    def _in_our_words(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFullError(self._root) from None
            raise StorageUnreachableError(f"The storage {self._root} cannot be used: {error.strerror}.") from None


def _write(path: Path, content: Part) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    _sync(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
