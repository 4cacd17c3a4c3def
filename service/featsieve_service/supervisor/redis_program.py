"""Which redis-server to run, and installing one where there is none."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from featsieve_service.settings import StartError
from featsieve_service.supervisor.conda_forge import installed

_OLDEST_VERSION = 7
_HEADER_BYTES = 9
_EMPTY_SNAPSHOT_END = b"\xff" + bytes(8)


def find_server(data: Path | None = None) -> str:
    """The first that can open the folder `data`: Redis or Valkey from PATH, else conda-forge's Redis."""
    headers = list(_snapshot_headers(data)) if data else []
    for program in _candidates():
        if all(_reads(program, header) for header in headers):
            return program
    raise StartError(
        f"No Redis here can open {data}, which is in the format {max(headers).decode(errors='replace')}. "
        "Put the redis-server or valkey-server that wrote it, or a later one, on PATH."
    )


def _candidates() -> Iterator[str]:
    for name in ("redis-server", "valkey-server"):
        if (program := shutil.which(name)) and _major_version(program) >= _OLDEST_VERSION:
            yield program
    try:
        prefix = installed("redis", f"redis-server>={_OLDEST_VERSION}")
    except Exception as error:
        raise StartError(
            f"Redis could not be installed from conda-forge: {error}\n"
            f"Put redis-server {_OLDEST_VERSION} or later on PATH, or name a running one with --redis."
        ) from None
    yield str(prefix / "bin" / "redis-server")


def _snapshot_headers(data: Path) -> Iterator[bytes]:
    """The append-only log starts with a snapshot, and a restored backup is one."""
    for path in (*data.glob("appendonlydir/*.rdb"), *data.glob("**/appendonly.aof")):
        with path.open("rb") as file:
            if (header := file.read(_HEADER_BYTES)).isalnum():
                yield header


def _reads(program: str, header: bytes) -> bool:
    """Asks the server itself, which checks a snapshot when it is run under the name redis-check-rdb."""
    with tempfile.NamedTemporaryFile() as empty:
        empty.write(header + _EMPTY_SNAPSHOT_END)
        empty.flush()
        checked = subprocess.run(["redis-check-rdb", empty.name], executable=program, capture_output=True)
    return b"RDB ERROR DETECTED" not in checked.stdout


def _major_version(program: str) -> int:
    version = re.search(r"v=(\d+)", subprocess.run([program, "--version"], capture_output=True, text=True).stdout)
    return int(version[1]) if version else 0
