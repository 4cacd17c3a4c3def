"""Whether this process reaches the storage that holds the cells. While it does not, it takes only other jobs."""

import logging
import threading
import time

import redis

from featsieve_store.cells import Cells
from featsieve_store.errors import RefusedError
from featsieve_store.leases import Leases

logger = logging.getLogger("featsieve.worker")

# A look may be a request that the operator pays for, so a storage that is known to be there is seldom asked.
_SECONDS_WHILE_REACHED = 30
_SECONDS_WHILE_NOT = 1


class StorageWatch:
    """Keeps `leases.storage` true, in a thread of its own, since a look can hang. It logs each trouble once."""

    def __init__(self, cells: Cells, leases: Leases) -> None:
        self._cells = cells
        self._leases = leases
        self._wanted: str | None = None
        self._last_trouble: str | None = None
        self._worth_a_look = threading.Event()
        threading.Thread(target=self._keep_looking, name="storage", daemon=True).start()

    def expect(self, storage_id: str | None) -> None:
        """Takes note of the storage that the API writes to."""
        if storage_id != self._wanted:
            self._wanted = storage_id
            self._worth_a_look.set()

    def look(self) -> bool:
        """Whether the storage is there."""
        wanted = self._wanted
        try:
            self._leases.storage = self._cells.identify()
            trouble = self._mismatch(wanted)
        except (RefusedError, redis.RedisError) as error:
            self._leases.storage = None
            trouble = str(error)
        if trouble and trouble != self._last_trouble:
            logger.warning("this worker cannot reach the storage, and takes no job that needs it. %s", trouble)
        elif self._last_trouble and not trouble:
            logger.info("this worker reaches the storage")
        self._last_trouble = trouble
        return self._leases.storage is not None and not trouble

    def doubt(self) -> bool:
        """Looks after a table could not be read, and again soon. Whether the storage is there nonetheless."""
        self._worth_a_look.set()
        return self.look()

    def _mismatch(self, wanted: str | None) -> str | None:
        if wanted in (None, self._leases.storage):
            return None
        if self._cells.address is None:
            return "Set FEATSIEVE_STORAGE to the folder or the bucket that the API has."
        return f"Its FEATSIEVE_STORAGE, {self._cells.address}, is not the folder or the bucket that the API has."

    def _keep_looking(self) -> None:
        while True:
            self._worth_a_look.clear()
            if self.look():
                self._worth_a_look.wait(_SECONDS_WHILE_REACHED)
            else:
                time.sleep(_SECONDS_WHILE_NOT)
