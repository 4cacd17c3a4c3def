"""The folders that featsieve writes to: the cache of kernels and the installed Redis, and the temporary one."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

_VARIABLE = "FEATSIEVE_CACHE_DIR"


def cache_folder() -> Path:
    return Path(os.environ.get(_VARIABLE) or platformdirs.user_cache_dir("featsieve"))


def find_temporary_folder() -> None:
    """In a container with a read-only file system, only /dev/shm can be written."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        os.environ["TMPDIR"] = "/dev/shm"


def make_kernels_writable() -> None:
    """Numba refuses even to read a cache that it cannot write to, so this process is given a copy of such a one."""
    kernels = cache_folder() / "kernels"
    with suppress(OSError):
        kernels.mkdir(parents=True, exist_ok=True)
    if all(os.access(folder, os.W_OK) for folder in (kernels, *kernels.glob("*/"))):
        return
    copy = tempfile.mkdtemp(prefix="featsieve-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    os.environ[_VARIABLE] = copy
    # File by file, so that the copy does not inherit the permissions.
    for source in filter(Path.is_file, kernels.rglob("*")):
        target = Path(copy, source.relative_to(kernels.parent))
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError):
            shutil.copyfile(source, target)
