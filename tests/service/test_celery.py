"""Celery's own tools against real workers."""

import json
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from featsieve_store.broker.app import create_app
from tests.running import START_SECONDS, Client, command, environment_with, eventually, free_port, is_alive
from tests.service.specs import ENDLESS, QUICK, log_entries, problem, under_way

CELERY = ("-m", "celery", "-A", "featsieve_worker")
# What billiard does by itself on macOS.
SPAWNING = ("-c", "import billiard; billiard.set_start_method('spawn'); from featsieve_service.cli import app; app()")


def celery(redis_url, *words):
    environment = environment_with({"redis": redis_url})
    return subprocess.check_output([sys.executable, *CELERY, *words], env=environment, text=True)


def inspect(redis_url, what):
    """The one worker's answer, without the wait for others."""
    with create_app(redis_url) as app:
        [answer] = eventually(getattr(app.control.inspect(limit=1), what)).values()
    return answer


def test_inspect_answers_while_every_process_is_busy_and_a_task_is_bounded(service, client):
    jobs = {under_way(client, ENDLESS)["id"] for _ in range(2)}
    assert "pong" in celery(service.redis_url, "inspect", "ping", "--timeout", "3")
    assert inspect(service.redis_url, "stats")["pool"]["max-concurrency"] == 2
    tasks = eventually(lambda: len(active := inspect(service.redis_url, "active")) == 2 and active)
    assert {task["kwargs"]["job"] for task in tasks} == jobs
    first = {task["id"] for task in tasks}
    eventually(lambda: first.isdisjoint(task["id"] for task in inspect(service.redis_url, "active")))


@pytest.mark.skipif(find_spec("flower") is None, reason="Flower is not installed")
def test_flower_shows_workers_and_tasks(service, client, tmp_path, monkeypatch):
    monkeypatch.setenv("FLOWER_UNAUTHENTICATED_API", "true")
    port = free_port()
    words = ("flower", "--address=127.0.0.1", f"--port={port}")
    with (
        command(*words, program=CELERY, log=tmp_path / "log", redis=service.redis_url),
        Client(f"http://127.0.0.1:{port}") as flower,
    ):
        [worker] = eventually(lambda: flower.get("/workers?json=1").json()["data"])
        assert worker["hostname"].startswith("featsieve@") and worker["status"]
        jobs = []

        def shown():
            jobs.append(client.run(**QUICK)["id"])
            tasks = flower.get("/api/tasks?state=SUCCESS").json().values()
            return any(job in (task["kwargs"] or "") for task in tasks for job in jobs)

        eventually(shown)


def test_a_spawning_worker_runs_jobs_ignores_celerys_variables_and_counts_only_while_it_consumes(
    bare, tmp_path, monkeypatch
):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis+socket://{tmp_path}/none")
    client, log = bare.ann, tmp_path / "log"
    accepted_before = client.submit(**QUICK)
    bare.redis.config_set("maxmemory", 1)
    with command("worker", "--workers", 1, program=SPAWNING, log=log, redis=bare.redis_url) as worker:
        assert client.ended(accepted_before, START_SECONDS)["state"] == "succeeded"
        bare.redis.config_set("maxmemory", 0)
        stats = inspect(bare.redis_url, "stats")
        process = psutil.Process(stats["pool"]["processes"][0])
        assert "spawn_main" in " ".join(process.cmdline())
        assert "secret" not in json.dumps([stats, inspect(bare.redis_url, "conf")])

        [queue] = inspect(bare.redis_url, "active_queues")
        control = create_app(bare.redis_url).control
        control.cancel_consumer(queue["name"])
        eventually(lambda: client.workers() == 0)
        assert "No worker" in problem(client.get("/readyz"), 503)
        control.add_consumer(queue["name"])

        under_way(client, ENDLESS)
        worker.terminate()
        assert (worker.wait(60), is_alive(process)) == (0, False)
    assert client.metric("featsieve_slices_lost_total") == 0
    assert "job succeeded" in [entry["message"] for entry in log_entries(log.read_text())]
    assert "secret" not in log.read_text()
