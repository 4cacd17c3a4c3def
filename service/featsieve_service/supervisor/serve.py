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
from featsieve_service.supervisor.redis_server import own_redis

_TICK_SECONDS = 0.05
_MOST_FAILED_STARTS = 3
_SLOW_START_SECONDS = 6


class _Supervisor:
    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._children: list[ChildProcess] = []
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
        time.sleep(_TICK_SECONDS)

    def _stop(self, *_: object) -> None:
        self.stopping = True


def serve_all(
    settings: Settings, host: str, port: int, data_dir: Path | None, workers: int | None, redis_url: str | None
) -> None:
    listen(host, port, settings).close()
    with ExitStack() as cleanup:
        supervisor = _Supervisor(cleanup)
        if redis_url is None:
            folder = data_dir or platformdirs.user_data_path("featsieve")
            own = cleanup.enter_context(own_redis(folder, settings.redis_memory))
            redis_url, storage = own.url, str(folder)
            supervisor.add(ChildProcess("Redis server", own.command, inherited=[own.lock]))
            supervisor.start_up(lambda: not why_unreachable(own.url), f"{folder}/redis/redis.log says why.")
        elif trouble := why_unreachable(redis_url):
            raise StartError(f"The Redis of --redis cannot be used: {trouble}")
        else:
            storage = "the Redis of --redis"
        # The URL may hold a password, so it stays off the command lines.
        environment = {"FEATSIEVE_REDIS": redis_url}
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
            print(_welcome(address, port, storage, bool(settings.api_keys)), flush=True)
        while not supervisor.stopping:
            supervisor.tick()


def _is_ready(address: str, port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(address, port, timeout=1)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _welcome(address: str, port: int, storage: str, keyed: bool) -> str:
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    key = " -H 'Authorization: Bearer YOUR_KEY'" if keyed else ""
    return f"""
featsieve is ready. Ctrl-C stops it. Datasets and jobs are kept in {storage}.

  Front page: {url}/
  Swagger UI: {url}/docs

  curl {url}/v1/jobs{key} -H 'Prefer: wait=30' -H 'Content-Type: application/json' \\
       -d '{{"dataset": "wdbc", "search": "sfs", "size": 5}}'
"""
