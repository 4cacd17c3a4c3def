"""Starting the processes in order, watching them, and stopping them in order."""

import http.client
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import platformdirs

from featsieve_service.listening import listen
from featsieve_service.redis_check import why_unreachable
from featsieve_service.settings import Settings, StartError
from featsieve_service.supervisor.child_process import ChildProcess
from featsieve_service.supervisor.log_reserve import reserve_room
from featsieve_service.supervisor.redis_server import own_redis
from featsieve_store.errors import DiskFullError
from featsieve_store.storage.disk import require_room

_TICK_SECONDS = 0.05
_RESERVE_SECONDS = 0.5
_MOST_FAILED_STARTS = 3
_SLOW_START_SECONDS = 6


class _Supervisor:
    """Keeps its children running, and has `cleanup` stop them, the last first."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._children: list[ChildProcess] = []
        self._reserve_at = 0.0
        self.redis_data: Path | None = None
        """The folder of its own Redis, if it has one."""
        self.stopping = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, SIGHUP stays ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._stop)

    def add(self, child: ChildProcess) -> None:
        self._children.append(child)
        self._cleanup.callback(child.stop)

    def start_up(self, started: Callable[[], bool], hint: str = "The log above says why.") -> None:
        while not self.stopping and not started():
            for child in self._children:
                if child.failed_starts >= _MOST_FAILED_STARTS:
                    raise StartError(f"The {child.name} does not start. {hint}")
            self.tick()

    def tick(self) -> None:
        for child in self._children:
            child.keep_running()
        if self.redis_data and time.monotonic() >= self._reserve_at:
            reserve_room(self.redis_data)
            self._reserve_at = time.monotonic() + _RESERVE_SECONDS
        time.sleep(_TICK_SECONDS)

    def _stop(self, *_: object) -> None:
        self.stopping = True


def serve_all(
    settings: Settings, host: str, port: int, data_dir: Path | None, workers: int | None, redis_url: str | None
) -> None:
    """Runs until a signal stops it. Raises StartError where a part does not start."""
    listen(host, port, settings).close()
    with ExitStack() as cleanup:
        supervisor = _Supervisor(cleanup)
        if redis_url is None:
            folder = data_dir or platformdirs.user_data_path("featsieve")
            own = cleanup.enter_context(own_redis(folder, settings.redis_memory))
            supervisor.redis_data = own.data
            supervisor.add(ChildProcess("Redis server", own.command, inherited=[own.lock]))
            supervisor.start_up(lambda: not why_unreachable(own.url), _why_no_redis(own.data))
            records = str(folder)
            environment = {
                "FEATSIEVE_REDIS": own.url,
                "FEATSIEVE_REDIS_DISK": str(own.data.parent),
                "FEATSIEVE_STORAGE": settings.storage or str(own.data.parent / "cells"),
            }
        elif trouble := why_unreachable(redis_url):
            raise StartError(f"The Redis of --redis cannot be used: {trouble}")
        else:
            records = "the Redis of --redis"
            # The URL may hold a password, so it stays off the command lines.
            environment = {"FEATSIEVE_REDIS": redis_url}
        kept_in = f"{records} and {settings.storage}" if settings.storage else records
        featsieve = [sys.executable, "-P", "-m", "featsieve_service"]
        count = ["--workers", str(workers)] if workers else []
        supervisor.add(ChildProcess("worker", [*featsieve, "worker", *count], environment))
        supervisor.add(ChildProcess("API", [*featsieve, "api", "--host", host, "--port", str(port)], environment))

        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        patience = time.monotonic() + _SLOW_START_SECONDS
        supervisor.start_up(lambda: _is_ready(address, port) or time.monotonic() > patience)
        if not supervisor.stopping and not _is_ready(address, port):
            print("Still starting. The first start compiles the kernels, which takes a minute or so.", flush=True)
        supervisor.start_up(lambda: _is_ready(address, port))
        if not supervisor.stopping:
            print(_welcome(address, port, kept_in, bool(settings.api_keys)), flush=True)
        while not supervisor.stopping:
            supervisor.tick()


def _why_no_redis(data: Path) -> str:
    try:
        require_room(data)
    except DiskFullError:
        return f"The disk that holds {data} is full."
    return f"{data}/redis.log says why."


def _is_ready(address: str, port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(address, port, timeout=1)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _welcome(address: str, port: int, kept_in: str, keyed: bool) -> str:
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    key = " -H 'Authorization: Bearer YOUR_KEY'" if keyed else ""
    return f"""
featsieve is ready. Ctrl-C stops it. Datasets and jobs are kept in {kept_in}.

  Front page: {url}/
  Swagger UI: {url}/docs

  curl {url}/v1/jobs{key} -H 'Prefer: wait=30' -H 'Content-Type: application/json' \\
       -d '{{"dataset": "wdbc", "search": "sfs", "size": 5}}'
"""
