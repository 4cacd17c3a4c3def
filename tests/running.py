"""Real featsieve processes on a free port and a scratch folder, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

# The first start compiles the kernels, perhaps on a busy machine.
START_SECONDS = 900
ENDED = ("succeeded", "failed", "cancelled")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=90):
    """The first true value that `condition` gives. A service that does not answer counts as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"Not so within {seconds} s.")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def environment_with(settings):
    """This environment less its featsieve settings but the cache, and with FEATSIEVE_<NAME> for each of `settings`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("FEATSIEVE_") or "CACHE" in name}
    return kept | {f"FEATSIEVE_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def command(*arguments, log, program=("-m", "featsieve_service"), environment=None, **settings):
    """Runs `featsieve ARGUMENTS` with its output in `log`, and at the end stops it and all that it started."""
    variables = environment_with(settings) | (environment or {})
    with open(log, "ab") as output:
        words = [sys.executable, *program, *map(str, arguments)]
        process = psutil.Popen(words, env=variables, stdout=output, stderr=output)
    try:
        yield process
    finally:
        family = [process]
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired, subprocess.TimeoutExpired):
            family += process.children(recursive=True)
            process.terminate()
            process.wait(60)
        kill(family)


class Client(httpx.Client):
    """An HTTP client with the few steps that most tests take."""

    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False)

    def upload(self, path, **fields):
        with open(path, "rb") as file:
            return accepted(self.post("/v1/datasets", files={"file": file}, data=fields))

    def submit(self, **spec):
        return accepted(self.post("/v1/jobs", json=spec))

    def job(self, job_id):
        return accepted(self.get(f"/v1/jobs/{job_id}"))

    def run(self, **spec):
        """Submits a job, and gives it back once it has ended."""
        job = accepted(self.post("/v1/jobs", json=spec, headers={"Prefer": "wait=60"}))
        return job if job["state"] in ENDED else self.ended(job)

    def ended(self, created, seconds=600):
        """A job or a batch once it has ended, however often the service is restarted meanwhile."""
        path = f"/v1/{'batches' if 'jobs' in created else 'jobs'}/{created['id']}"

        def latest():
            reply = self.get(path, headers={"Prefer": "wait=60"})
            return reply.status_code != 503 and accepted(reply)["finished_at"] and reply.json()

        return eventually(latest, seconds)

    def workers(self):
        return self.get("/readyz").json().get("workers", 0)

    def metric(self, name):
        lines = self.get("/metrics").text.splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"{name} ")), None)


def accepted(reply):
    assert reply.is_success, f"{reply.status_code}: {reply.text}"
    return reply.json()


@dataclass
class Service:
    url: str
    client: Client
    process: psutil.Popen
    folder: Path

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    @property
    def redis_url(self):
        return self.part("api").environ()["FEATSIEVE_REDIS"]

    def part(self, name):
        """The process of `redis`, `api` or `worker`. The worker's children are its pool."""

        def find():
            with suppress(psutil.NoSuchProcess):
                for child in filter(is_alive, self.process.children()):
                    if name in child.cmdline() or child.name() == f"{name}-server":
                        return child

        return eventually(find)

    def family(self):
        return [self.process, *self.process.children(recursive=True)]


@contextmanager
def running_service(workers=2, folder=None, port=None, data_dir=None, **settings):
    """A `featsieve serve` that is ready.

    `settings` are FEATSIEVE_* variables, such as `api_keys="a:b"`, but `environment` holds any others.
    """
    with tempfile.TemporaryDirectory(prefix="featsieve-") as scratch:
        folder, port = Path(folder or scratch), port or free_port()
        url, log = f"http://127.0.0.1:{port}", folder / "serve.log"
        arguments = ("serve", "--port", port, "--workers", workers, "--data-dir", data_dir or folder)
        with command(*arguments, log=log, **settings) as process, Client(url) as client:

            def ready():
                assert process.poll() is None, log.read_text()
                return client.workers() >= workers

            eventually(ready, START_SECONDS)
            yield Service(url, client, process, folder)
