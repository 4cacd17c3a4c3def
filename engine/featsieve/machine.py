"""What this machine gives a process: cores, memory and a folder to cache in."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

_CACHE_VARIABLE = "FEATSIEVE_CACHE_DIR"
# By the controllers of a line of /proc/self/cgroup: version 2 names none.
_MEMORY_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def usable_cores() -> int:
    """Unlike os.cpu_count, this heeds affinity and a container's CPU quota."""
    from joblib import cpu_count

    return int(cpu_count())


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's RAM, or the limit of a container or a systemd unit where that is less."""
    import psutil

    return min([psutil.virtual_memory().total, *_cgroup_limits(root)])


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Of the process's cgroup and those above it, in version 2 or 1. A container sees its own as the topmost."""
    membership = root / "proc/self/cgroup"
    if not membership.exists():
        return
    for line in membership.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers not in _MEMORY_LIMIT_FILES:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            limit = root / "sys/fs/cgroup" / controllers / folder / _MEMORY_LIMIT_FILES[controllers]
            # A group with no limit lacks the file, or says "max".
            with suppress(OSError, ValueError):
                yield int(limit.read_text())


def cache_folder() -> Path:
    """Where the compiled kernels and the installed Redis are kept."""
    return Path(os.environ.get(_CACHE_VARIABLE) or platformdirs.user_cache_dir("featsieve"))


def make_kernels_writable() -> None:
    """Numba refuses even to read a cache that it cannot write to, so this process is given a copy of such a one."""
    kernels = cache_folder() / "kernels"
    with suppress(OSError):
        kernels.mkdir(parents=True, exist_ok=True)
    if all(os.access(folder, os.W_OK) for folder in (kernels, *kernels.glob("*/"))):
        return
    copy = tempfile.mkdtemp(prefix="featsieve-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    os.environ[_CACHE_VARIABLE] = copy
    # File by file, so that the copy does not inherit the permissions.
    for source in filter(Path.is_file, kernels.rglob("*")):
        target = Path(copy, source.relative_to(kernels.parent))
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError):
            shutil.copyfile(source, target)
