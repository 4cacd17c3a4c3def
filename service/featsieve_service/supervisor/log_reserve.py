"""Room for Redis's log that no other program can take. Redis ends when a write to its log fails."""

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from featsieve_store.storage.disk import margin_of

_FALLOC_FL_KEEP_SIZE = 1


def reserve_room(data: Path) -> None:
    """Has the blocks beyond the log's end allocated to it, so that deleting goes on when the disk is full.

    Call it often: the log grows, and a rewrite starts another file. Only Linux has the means.
    """
    if sys.platform != "linux":
        return
    fallocate = ctypes.CDLL(None).fallocate64
    fallocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64]
    for log in data.glob("appendonlydir/*.incr.aof"):
        # Redis may have just removed the file. On a full disk the call fails, and what was reserved before stays.
        with suppress(OSError), log.open("r+b") as file:
            room = margin_of(shutil.disk_usage(data).total) // 2
            fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, os.fstat(file.fileno()).st_size, room)
