"""The temporary folder, which uploads and downloads pass through."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

_PREFIX = "featsieve-api-"
_TIDY_SECONDS = 10
_ABANDONED_SECONDS = 60


def find_temporary_folder() -> None:
    """In a container with a read-only file system, only /dev/shm can be written."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        os.environ["TMPDIR"] = "/dev/shm"


@asynccontextmanager
async def own_temporary_folder() -> AsyncIterator[None]:
    """Gives an API and its readers a folder for their temporary files, and removes those of APIs that were killed."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as own:
        tempfile.tempdir = own
        os.environ["TMPDIR"] = own
        tidying = asyncio.create_task(_keep_tidy(Path(own)))
        try:
            yield
        finally:
            tidying.cancel()


async def _keep_tidy(own: Path) -> None:
    while True:
        await asyncio.to_thread(_tidy, own)
        await asyncio.sleep(_TIDY_SECONDS)


def _tidy(own: Path) -> None:
    """A living API touches its folder, so one that has lain still for a minute is abandoned."""
    with suppress(OSError):
        own.mkdir(mode=0o700, exist_ok=True)
        own.touch()
    for folder in own.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
