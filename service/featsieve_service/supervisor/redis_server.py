"""A durable Redis of the service's own, on a Unix socket that only this user can open."""

import fcntl
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from featsieve.machine import usable_memory
from featsieve_service.settings import StartError
from featsieve_service.supervisor.redis_program import find_server

# A socket's path may have about 100 bytes, and goes into URLs unquoted.
_USABLE_SOCKET_PATH = re.compile(r"[\w/.-]{1,100}", re.ASCII)
_LOCK_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class OwnRedis:
    """How to run it and reach it."""

    data: Path
    command: list[str]
    url: str
    lock: int
    """The data folder's lock. Redis inherits it, so that it stays held if Redis outlives its supervisor."""


@contextmanager
def own_redis(folder: Path, memory_bytes: int | None) -> Iterator[OwnRedis]:
    """Reserves the data folder, and says how to run Redis in it."""
    data = folder.resolve() / "redis"
    with ExitStack() as stack:
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context((data / "lock").open("w")).fileno()
        except OSError as error:
            raise StartError(f"Cannot write to {folder}: {error.strerror}. Name another with --data-dir.") from None
        _acquire(lock, folder)
        socket = data / "redis.sock"
        if not _USABLE_SOCKET_PATH.fullmatch(str(socket)):
            socket = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="featsieve-")), socket.name)
        options = {
            "port": 0,
            "unixsocket": socket,
            "unixsocketperm": 600,
            "dir": data,
            "logfile": data / "redis.log",
            "loglevel": "warning",
            "save": "",
            "appendonly": "yes",
            # With `everysec`, Redis answers before it has written while the disk is busy.
            "appendfsync": "always",
            # Cells hardly compress, and trying would slow each rewrite of the log.
            "rdbcompression": "no",
            "maxmemory": memory_bytes or usable_memory() // 2,
            "maxmemory-policy": "noeviction",
        }
        arguments = [text for name, value in options.items() for text in (f"--{name}", str(value))]
        yield OwnRedis(data, [find_server(data), *arguments], f"unix://{socket}", lock)


def _acquire(lock: int, folder: Path) -> None:
    """Waits a little, since a Redis whose supervisor was killed takes a moment to stop."""
    deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise StartError(f"Another featsieve serve is using {folder}. Stop it, or name another folder with --data-dir.")
