"""Keeping a disk from filling up. Redis ends when it cannot write its log, and then nothing can even be deleted."""

import shutil
from pathlib import Path

from featsieve_store.errors import DiskFullError

# Enough for a few minutes of the busiest job's checkpoints, or a small share of a small disk.
_MOST_MARGIN_BYTES = 128 * 2**20
_MOST_MARGIN_SHARE = 0.05
# Accepted jobs may use the rest of the margin. This share of it is left for deleting.
_LAST_SHARE = 0.25


def margin_of(total_bytes: int) -> int:
    """How much of a disk of this size is to stay free."""
    return min(_MOST_MARGIN_BYTES, int(_MOST_MARGIN_SHARE * total_bytes))


def require_room(folder: Path | None, more_bytes: int = 0) -> None:
    """Refuses something new that would reach into the margin of the folder's disk."""
    _require(folder, more_bytes, 1.0)


def require_room_to_go_on(folder: Path | None) -> None:
    """Refuses even the work that has been accepted, once little of the margin is left."""
    _require(folder, 0, _LAST_SHARE)


def _require(folder: Path | None, more_bytes: int, share_of_margin: float) -> None:
    if folder is None:
        return
    disk = shutil.disk_usage(folder)
    if disk.free - more_bytes < share_of_margin * margin_of(disk.total):
        raise DiskFullError(folder)
