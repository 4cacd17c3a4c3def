import shutil
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import START_SECONDS, Client, accepted, command, eventually, free_port, is_alive, running_service
from tests.service.specs import ENDLESS, QUICK, answer, log_entries, noise, problem, under_way


def refusal(folder, *arguments, **settings):
    with command(*arguments, log=folder / "refusal.log", **settings) as process:
        assert process.wait(START_SECONDS) != 0
    output = (folder / "refusal.log").read_text()
    assert "Traceback" not in output
    return output


def test_the_printed_curl_line_works(service):
    welcome = eventually(lambda: service.log.partition("featsieve is ready")[2])
    assert {f"{service.url}/", f"{service.url}/docs"} <= set(welcome.split())
    curl = welcome[welcome.index("curl") : welcome.index("}'") + 2]
    assert '"state":"succeeded"' in subprocess.run(curl, shell=True, capture_output=True, text=True).stdout


def test_its_redis_is_private(service):
    assert stat.S_IMODE((service.folder / "redis").stat().st_mode) == 0o700
    assert service.part("redis").net_connections("inet") == []


def test_ctrl_c_checkpoints_and_leaves_no_process(tmp_path):
    # Too long a path for a socket, and with characters that mean something in a URL and to Redis.
    folder = tmp_path / ("my data #1? é" * 9)
    folder.mkdir()
    with running_service(folder=folder) as first:
        job = under_way(first.client, ENDLESS)
        first.client.submit(**ENDLESS)
        eventually(lambda: first.client.metric("featsieve_workers_busy") == 2)
        with first.client.stream("GET", f"/v1/jobs/{job['id']}/events"):
            family = first.family()
            first.process.send_signal(signal.SIGINT)
            assert first.process.wait(60) == 0
        eventually(lambda: not any(map(is_alive, family)), 5)
    with running_service(folder=folder) as second:
        reached = second.client.job(job["id"])["progress"]["evaluations"]
        assert reached >= job["progress"]["evaluations"]
        eventually(lambda: second.client.job(job["id"])["progress"]["evaluations"] > reached)
        assert second.client.metric("featsieve_slices_lost_total") == 0
        if sys.platform == "linux":
            family = second.family()
            second.process.kill()
            eventually(lambda: not any(map(is_alive, family)))


def test_a_snapshot_restores_as_the_manual_says(service, tmp_path):
    spec = QUICK | {"dataset": accepted(service.client.post("/v1/datasets", json=noise()))["id"]}
    job = service.client.run(**spec)
    (tmp_path / "redis").mkdir()
    cli = Path(service.part("redis").exe().removesuffix("server") + "cli")
    if not cli.exists():
        pytest.skip("this Redis came without its client")
    words = [cli, "-s", service.redis_url.removeprefix("unix://"), "--rdb", tmp_path / "redis" / "appendonly.aof"]
    subprocess.run(words, check=True, capture_output=True)
    shutil.copytree(service.folder / "cells", tmp_path / "cells")
    with running_service(workers=1, folder=tmp_path) as restored:
        assert answer(restored.client.run(**spec)) == answer(job)
        assert restored.client.job(job["id"]) == job | {"report_url": f"{restored.url}/v1/jobs/{job['id']}/report"}


def test_two_services_cannot_share_a_folder_or_a_port(service, tmp_path):
    assert "--data-dir" in refusal(tmp_path, "serve", "--port", free_port(), "--data-dir", service.folder)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal(tmp_path, "serve", "--port", taken.getsockname()[1], "--data-dir", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "FEATSIEVE_API_KEYS"),
        (["api", "--redis", "unix:///nowhere"], {"host": "::"}, "FEATSIEVE_API_KEYS"),
        (["serve"], {"public_url": "https://example.org/featsieve"}, "FEATSIEVE_API_KEYS"),
        (["serve"], {"public_url": "https://ann:hunter2@localhost/"}, "FEATSIEVE_PUBLIC_URL"),
        (["serve"], {"api_keys": "hunter2"}, "tenant:key"),
        (["serve"], {"api_keys": "ann:hunter2,bob:hunter2"}, "another tenant's key"),
        (["serve"], {"max_bytes": "lots"}, "FEATSIEVE_MAX_BYTES"),
        (["serve"], {"webhook_allow": "10.0.0.0/99"}, "FEATSIEVE_WEBHOOK_ALLOW"),
        (["serve"], {"storage": "s3://ann:hunter2@tables/cells"}, "FEATSIEVE_STORAGE"),
        (["serve", "--redis", "unix:///nowhere"], {}, "--redis"),
        (["worker", "--redis", "localhost"], {}, "redis://"),
        (["worker"], {"redis": "redis://:hunter2/@localhost"}, "Percent-encode"),
        (["api"], {"redis": "unix:///nowhere?colour=red"}, "options"),
    ],
)
def test_a_bad_start_says_why(tmp_path, arguments, settings, named):
    output = refusal(tmp_path, *arguments, data_dir=tmp_path, port=free_port(), **settings)
    assert named in output
    assert "hunter2" not in output


def test_without_redis_the_api_is_alive_and_answers_503(tmp_path):
    port = free_port()
    with (
        command("api", "--redis", f"unix://{tmp_path}/none", "--port", port, log=tmp_path / "log"),
        Client(f"http://127.0.0.1:{port}") as client,
    ):
        eventually(lambda: client.get("/healthz").is_success)
        replies = [client.get("/readyz"), client.get("/v1/jobs"), client.post("/v1/jobs", json=QUICK)]
        assert all("Redis" in problem(reply, 503) for reply in replies)


def test_a_redis_that_would_lose_jobs_is_pointed_out(bare):
    eventually(lambda: "Set appendonly yes" in (bare.folder / "api.log").read_text())


def test_neither_the_api_nor_the_help_loads_the_compiler():
    script = "import sys, featsieve_service.cli, featsieve_service.server; print({'numba', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_logs_tie_a_job_to_its_request(service):
    reply = service.client.post("/v1/jobs", json=QUICK, headers={"X-Request-ID": "trace-1"})
    assert reply.headers["x-request-id"] == "trace-1"

    def logged():
        entries = [entry for entry in log_entries(service.log) if entry.get("request_id") == "trace-1"]
        return len(entries) == 2 and {(entry["message"], entry["job_id"]) for entry in entries}

    assert eventually(logged) == {("request", reply.json()["id"]), ("job succeeded", reply.json()["id"])}


def test_metrics_count_jobs_evaluations_and_workers(client):
    names = ("featsieve_evaluations_total", "featsieve_job_run_seconds_count", 'featsieve_jobs{state="succeeded"}')
    before = [client.metric(name) for name in names]
    evaluations = client.run(**QUICK)["result"]["evaluations"]
    assert [client.metric(name) - was for name, was in zip(names, before, strict=True)] == [evaluations, 1, 1]
    assert (client.metric("featsieve_workers"), client.metric("featsieve_queue_depth")) == (2, 0)
    assert 'route="/v1/jobs",status="201"' in client.get("/metrics").text
