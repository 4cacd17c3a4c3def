"""Any Redis that an operator may bring: its URL, its ACL, its version, its link and its memory."""

import asyncio
import math
import os
import re
import shutil
import socket
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
import redis

import featsieve_store
from featsieve.machine import usable_memory
from featsieve_service.settings import StartError
from featsieve_service.supervisor.redis_program import find_server
from featsieve_store.access.rights import SCRIPT_COMMANDS
from featsieve_store.broker.app import create_app
from featsieve_store.connection import AsyncConnection, Connection, key
from featsieve_store.errors import MissingRightsError
from featsieve_store.leases import Leases
from tests.running import START_SECONDS, accepted, command, eventually, free_port
from tests.service.conftest import keyless_api, plain_redis
from tests.service.specs import ENDLESS, QUICK, noise, problem, under_way
from tests.service.test_proxy import MANUAL, certify_localhost
from tests.service.test_scheduling import claim
from tests.service.test_serve import refusal

PASSWORD = "hunter2;/@%?é"
RULES = re.search(r"ACL SETUSER featsieve on >PASSWORD (.*)", MANUAL)[1].replace("/0.", "/3.").split()


@pytest.fixture
def older_redis(tmp_path):
    """Debian's Redis 7.0, whose checking tool is the server under another name."""
    if (tool := shutil.which("redis-check-rdb", path="/usr/bin")) is None:
        pytest.skip("Debian's redis-tools is not installed")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "redis-server").symlink_to(tool)
    return tmp_path / "bin" / "redis-server"


@contextmanager
def user(admin_url, *rules):
    """The URL of a user with these ACL rules."""
    with redis.Redis.from_url(admin_url) as admin:
        admin.execute_command("ACL", "SETUSER", "featsieve", "reset", "on", f">{PASSWORD}", *rules)
        yield admin_url.replace(":secret", f"featsieve:{quote(PASSWORD, safe=';')}")
        admin.acl_deluser("featsieve")


def test_a_job_runs_on_the_oldest_redis_with_the_manuals_acl_and_an_unusual_url(older_redis, tmp_path):
    path = tmp_path / "redis.sock"
    url = f"unix://{path}?username=featsieve&password={quote(PASSWORD, safe=';')}&db=3&socket_timeout=7&timeout=2"
    with (
        plain_redis(tmp_path, "--unixsocket", path, program=older_redis) as admin_url,
        user(admin_url, *RULES),
        keyless_api(url, tmp_path) as api,
        command("worker", "--workers", 1, log=tmp_path / "worker.log", redis=url),
    ):
        eventually(api.workers, START_SECONDS)
        dataset = accepted(api.post("/v1/datasets", json=noise()))["id"]
        assert api.run(**QUICK | {"dataset": dataset, "validation": True})["state"] == "succeeded"
        denied = redis.Redis.from_url(admin_url).acl_log()
        assert [entry["object"] for entry in denied if not entry["object"].startswith("client")] == []


@pytest.mark.parametrize("tail", ["/3", "?db=3", "/1?db=3&socket_timeout=9", "/3?decode_responses=yes&client_name=a"])
def test_celery_and_the_store_read_a_url_alike(bare, tail):
    bare.redis.set("mark", "here")
    with user(bare.redis_url, "~*", "&*", "+@all") as url:
        url = url.removesuffix("/3") + tail
        with create_app(url).connection_for_read() as broker:
            assert broker.default_channel.client.get("mark") == Connection(url).redis.get("mark") == b"here"


def test_over_tls_celery_and_the_store_check_the_certificate(older_redis, tmp_path):
    certify_localhost(tmp_path)
    port, certificate = free_port(), tmp_path / "cert.pem"
    options = ["--tls-port", str(port), "--tls-auth-clients", "no", "--tls-key-file", tmp_path / "key.pem"]
    untrusted = f"rediss://:secret@localhost:{port}"
    uses = (
        lambda url: Connection(url).check_rights(),
        lambda url: asyncio.run(AsyncConnection(url).check_rights()),
        lambda url: create_app(url).connection_for_read().channel(),
    )
    with plain_redis(tmp_path, *options, "--tls-cert-file", certificate, program=older_redis):
        for use in uses:
            use(f"{untrusted}?ssl_ca_certs={certificate}")
            with pytest.raises(redis.ConnectionError, match="certificate"):
                use(untrusted)


def test_missing_rights_are_named_at_the_start(bare, tmp_path):
    with user(bare.redis_url, "~*", "+@all") as url:
        for name in ("api", "worker"):
            output = refusal(tmp_path, name, redis=url)
            assert "PUBLISH" in output and "hunter2" not in output


def test_rights_that_are_taken_away_change_nothing_by_halves_and_show_in_readyz(bare, tmp_path):
    with user(bare.redis_url, *RULES) as url, keyless_api(url, tmp_path) as api:
        job, leases = api.submit(**QUICK), Leases(Connection(url), "test")
        bare.redis.execute_command("ACL", "SETUSER", "featsieve", "resetchannels")
        with pytest.raises(MissingRightsError, match="PUBLISH"):
            claim(leases)
        assert "PUBLISH" in problem(api.get("/readyz"), 503)
        assert api.job(job["id"])["state"] == "queued"
        eventually(lambda: "refuses to announce" in (tmp_path / "api.log").read_text())

        bare.redis.execute_command("ACL", "SETUSER", "featsieve", *RULES)
        eventually(lambda: bare.redis.pubsub_numsub(key("changes"))[0][1] == 2)
        assert claim(leases).job["id"] == job["id"]


def test_every_command_of_the_scripts_is_checked():
    source = "".join(path.read_text() for path in Path(featsieve_store.__file__).parent.glob("lua/*.lua"))
    assert set(re.findall(r"call\('([A-Z]+)'", source)) == {name for name, *_ in SCRIPT_COMMANDS}


@contextmanager
def link(urls, bytes_a_second=math.inf):
    """The URL of a relay. Each new connection goes to the Redis that is then the first of `urls`."""

    def relay(source, target):
        with suppress(OSError), target:
            while block := source.recv(2**14):
                time.sleep(len(block) / bytes_a_second)
                target.sendall(block)

    def serve():
        with suppress(OSError):
            while True:
                near, far = server.accept()[0], socket.create_connection(("127.0.0.1", urlsplit(urls[0]).port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield urls[0].replace(f":{urlsplit(urls[0]).port}/", f":{server.getsockname()[1]}/")


def test_what_takes_longer_than_the_timeout_to_send_or_receive_still_arrives(bare, tmp_path):
    long_spec = QUICK | {"exclude": ["ash"] * 20_000}
    with (
        link([bare.redis_url], 100_000) as url,
        keyless_api(f"{url}?socket_timeout=1", tmp_path) as api,
    ):
        accepted(api.post("/v1/datasets", json=noise(rows=800, features=20)))
        job = api.submit(**long_spec)
        assert api.job(job["id"]) == job


def test_jobs_outlast_too_few_replicas_and_a_switchover(tmp_path):
    (tmp_path / "second").mkdir()
    replicating = ("--masterauth", "secret", "--repl-diskless-sync-delay", "0")
    log = tmp_path / "worker.log"
    with (
        plain_redis(tmp_path, *replicating) as first_url,
        plain_redis(tmp_path / "second", *replicating) as second_url,
        link(primary_first := [first_url, second_url]) as url,
        keyless_api(url, tmp_path) as api,
        command("worker", "--workers", 1, log=log, redis=url),
    ):
        first, second = map(redis.Redis.from_url, primary_first)
        eventually(api.workers, START_SECONDS)
        job_id = under_way(api, ENDLESS)["id"]

        def goes_on():
            def revision():
                return api.get(f"/v1/jobs/{job_id}").json().get("revision", 0)

            reached = eventually(revision)
            return eventually(lambda: revision() > reached + 1)

        first.config_set("min-replicas-to-write", 1)
        problem(api.post("/v1/jobs", json=QUICK), 503)
        eventually(lambda: "NOREPLICAS" in log.read_text())
        second.replicaof("127.0.0.1", urlsplit(first_url).port)
        assert goes_on()

        second.replicaof("NO", "ONE")
        primary_first.reverse()
        # Nothing listens there, so the old primary hears nothing of the new one.
        first.replicaof("127.0.0.1", free_port())
        eventually(lambda: api.post(f"/v1/jobs/{job_id}/cancel").is_success)
        eventually(lambda: second.pubsub_numsub(key("changes"))[0][1] == 1)
        assert api.run(**QUICK)["state"] == "succeeded"
        assert api.metric("featsieve_slices_lost_total") == 0
    assert "raised unexpected" not in log.read_text()


def test_serve_stays_with_a_server_that_can_open_its_data(older_redis, tmp_path, monkeypatch):
    usual, data = find_server(), tmp_path / "data"
    data.mkdir()
    with plain_redis(data, "--appendonly", "yes"):
        [snapshot] = eventually(lambda: list(data.glob("appendonlydir/*.rdb")))
    monkeypatch.setenv("PATH", f"{older_redis.parent}{os.pathsep}{os.environ['PATH']}")
    assert find_server(tmp_path / "empty") == str(older_redis)
    if snapshot.read_bytes() < b"REDIS0011":
        pytest.skip("the usual Redis is no later than Debian's")
    assert Path(find_server(data)).samefile(usual)
    snapshot.write_bytes(b"REDIS0079")
    with pytest.raises(StartError, match="REDIS0079"):
        find_server(data)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 2**20}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 2**20}),
        ("5:cpu:/\n4:memory:/docker/1f\n0::/", {"memory/memory.limit_in_bytes": 2**20}),
    ],
)
def test_a_containers_memory_limit_counts(tmp_path, membership, limits):
    assert usable_memory(tmp_path) > 2**20
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_memory(tmp_path) == 2**20
