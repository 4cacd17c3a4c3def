import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import redis

from featsieve_service.redis_check import why_unreachable
from featsieve_service.supervisor.redis_program import find_server
from tests.running import Client, command, eventually, free_port
from tests.service.specs import cancel_everything

LIMITS = {"max_bytes": "2MB", "max_rows": 5000, "tenant_bytes": "1MB", "tenant_jobs": 60}


@pytest.fixture
def client(service):
    yield service.client
    cancel_everything(service.client)


@dataclass
class Bare:
    """An API with keys and tight limits, on a Redis that takes a password. It has no worker."""

    url: str
    redis_url: str
    redis: redis.Redis
    folder: Path
    ann: Client
    bob: Client


@contextmanager
def plain_redis(folder, *more_options, program=None):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", "secret", "--dir", folder, "--save", ""]
    with subprocess.Popen([program or find_server(), *options, *more_options], stdout=subprocess.DEVNULL) as server:
        try:
            url = f"redis://:secret@127.0.0.1:{port}/3"
            eventually(lambda: not why_unreachable(url))
            yield url
        finally:
            server.kill()


@pytest.fixture(scope="session")
def bare_session(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("bare"), free_port()
    url, keys = f"http://127.0.0.1:{port}", "ann:key-a,bob:key-b,ann:key-a2"
    with (
        plain_redis(folder) as redis_url,
        command("api", "--redis", redis_url, "--port", port, log=folder / "api.log", api_keys=keys, **LIMITS),
        Client(url, "key-a") as ann,
        Client(url, "key-b") as bob,
    ):
        eventually(lambda: ann.get("/v1/jobs").is_success)
        yield Bare(url, redis_url, redis.Redis.from_url(redis_url), folder, ann, bob)


@contextmanager
def keyless_api(redis_url, folder, **settings):
    port = free_port()
    with (
        command("api", "--port", port, log=folder / "api.log", redis=redis_url, **settings),
        Client(f"http://127.0.0.1:{port}") as api,
    ):
        eventually(lambda: api.get("/healthz").is_success)
        yield api


@pytest.fixture
def bare(bare_session):
    bare_session.redis.config_set("maxmemory", 0)
    bare_session.redis.flushdb()
    return bare_session
