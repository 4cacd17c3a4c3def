"""Real processes are killed under running jobs, which must end as if nothing had happened."""

import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest
import redis

from featsieve.stamp import ENGINE
from featsieve_store.access.rights import CELERY_PREFIX
from featsieve_store.broker.app import TaskSender, queue_of
from featsieve_store.connection import key
from tests.running import START_SECONDS, command, eventually, is_alive, kill, running_service
from tests.service.specs import (
    ENDLESS,
    ENDLESS_SHARDS,
    LONG,
    QUICK,
    SHARDED,
    answer,
    cancel_everything,
    events,
    noise,
    problem,
    under_way,
)


@pytest.fixture(scope="module")
def undisturbed(service):
    return [answer(service.client.run(**spec)) for spec in (LONG, SHARDED)]


@pytest.fixture(scope="module")
def victim_session():
    with running_service() as running:
        yield running


@pytest.fixture
def victim(victim_session):
    eventually(lambda: victim_session.client.workers() == 2, START_SECONDS)
    yield victim_session
    cancel_everything(victim_session.client)


# The engine keeps its steps short, so this worker is given one that never ends: any slice of a job with this seed.
STUCK = QUICK | {"seed": 404}
STICKING = """
import time
from featsieve.execution.tasks import Workspace
from featsieve_service.cli import app
prepare = Workspace.__init__
def stick(self, spec, *rest, **named):
    time.sleep(3600 * (spec.seed == 404))
    prepare(self, spec, *rest, **named)
Workspace.__init__ = stick
app()
"""


def busy_process(bare):
    """The pool process that holds the one lease."""
    holders = [int(name.split(b":")[-1]) for name in bare.redis.hkeys(key("held"))]
    with suppress(psutil.NoSuchProcess):
        return next(filter(is_alive, map(psutil.Process, holders)), None)


def start_both(client):
    return [under_way(client, LONG), under_way(client, SHARDED)]


FAULTS = {
    "a pool process": lambda service: service.part("worker").children()[:1],
    "the whole worker": lambda service: [service.part("worker"), *service.part("worker").children()],
    "the API": lambda service: [service.part("api")],
    "Redis": lambda service: [service.part("redis")],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_jobs_survive_the_death_of(victim, undisturbed, fault):
    jobs = start_both(victim.client)
    kill(FAULTS[fault](victim))
    assert [answer(victim.client.ended(job)) for job in jobs] == undisturbed
    assert victim.client.run(**QUICK)["state"] == "succeeded"


def test_all_that_was_accepted_survives_the_death_of_everything(tmp_path, undisturbed):
    with running_service(folder=tmp_path) as first:
        jobs, family = start_both(first.client), first.family()
        dataset = first.client.post("/v1/datasets", json=noise()).json()
        batch = first.client.post("/v1/batches", json={"jobs": [QUICK | {"dataset": dataset["id"]}] * 30}).json()
        kill(family)
    with running_service(folder=tmp_path, workers=1) as second:
        assert second.client.job(jobs[0]["id"])["progress"]["evaluations"] >= jobs[0]["progress"]["evaluations"]
        assert second.client.get(f"/v1/datasets/{dataset['id']}").json() == dataset
        assert second.client.ended(batch)["counts"]["succeeded"] == 30
        assert [answer(second.client.ended(job)) for job in jobs] == undisturbed


def test_a_second_delivery_does_nothing(victim, undisturbed):
    ended = victim.client.metric('featsieve_jobs_ended_total{state="succeeded"}')
    job = under_way(victim.client, LONG)
    TaskSender(victim.redis_url).send({"id": f"again-{n}", "work": job["id"], "engine": ENGINE} for n in range(20))
    assert answer(victim.client.ended(job)) == undisturbed[0]
    with redis.Redis.from_url(victim.redis_url) as store:
        eventually(lambda: store.llen(CELERY_PREFIX + queue_of(ENGINE).name) == 0)
    assert victim.client.metric('featsieve_jobs_ended_total{state="succeeded"}') == ended + 1


@pytest.fixture
def sticking_worker(bare, tmp_path):
    with command(
        "worker", "--workers", 2, program=("-c", STICKING), log=tmp_path / "log", redis=bare.redis_url
    ) as worker:
        eventually(lambda: worker.poll() is not None or bare.ann.workers() == 2, START_SECONDS)
        assert worker.poll() is None, (tmp_path / "log").read_text()
        yield worker


def test_a_slow_evaluation_keeps_its_lease_and_is_cancelled_by_ending_its_process(bare, sticking_worker):
    client, job = bare.ann, bare.ann.submit(**STUCK)
    process = eventually(lambda: busy_process(bare))
    time.sleep(13)  # A lease lasts 10 s.
    assert busy_process(bare) == process
    assert client.post(f"/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"
    eventually(lambda: not is_alive(process))
    eventually(lambda: client.workers() == 2)
    assert client.metric("featsieve_slices_lost_total") == 0


def test_a_job_that_keeps_killing_its_worker_fails_with_the_cause_and_sigterm_hands_one_back(bare, sticking_worker):
    client, job = bare.ann, bare.ann.submit(**STUCK)
    for _ in range(3):
        process = eventually(lambda: busy_process(bare))
        process.kill()
        eventually(lambda process=process: not is_alive(process))
    failed = client.ended(job)
    assert failed["state"] == "failed"
    assert "3 times" in failed["error"]["detail"] and "SIGKILL" in failed["error"]["detail"]
    assert client.run(**QUICK)["state"] == "succeeded"

    client.submit(**STUCK)
    eventually(lambda: busy_process(bare))
    sticking_worker.terminate()
    assert sticking_worker.wait(60) == 0
    assert (client.metric("featsieve_slices_ready"), client.metric("featsieve_slices_lost_total")) == (1, 3)


def test_a_job_that_cannot_go_on_fails_with_the_cause_and_spares_its_batch(victim):
    client = victim.client
    dataset = client.post("/v1/datasets", json=noise()).json()["id"]
    shutil.rmtree(victim.folder / "cells" / dataset)
    batch = client.ended(client.post("/v1/batches", json={"jobs": [QUICK | {"dataset": dataset}, QUICK]}).json())
    assert (batch["counts"]["failed"], batch["counts"]["succeeded"]) == (1, 1)
    assert "Upload it again" in client.job(batch["jobs"][0])["error"]["detail"]


def test_a_frozen_redis_is_a_503_and_streams_outlast_it(victim):
    client, server = victim.client, victim.part("redis")
    path = f"/v1/jobs/{under_way(client, ENDLESS)['id']}"
    with client.stream("GET", f"{path}/events") as stream:
        server.suspend()
        try:
            assert "Redis" in problem(client.get(path), 503)
            assert client.get("/healthz").status_code == 200
        finally:
            server.kill()
        eventually(lambda: client.post(f"{path}/cancel").is_success)
        assert [name for name, _, _ in events(stream)][-1] == "done"


def test_workers_that_share_only_a_url_split_a_search_and_hand_it_back_on_sigterm(bare, undisturbed, tmp_path):
    def worker(name):
        return command("worker", "--redis", bare.redis_url, "--workers", 1, log=tmp_path / name)

    client = bare.ann
    assert "worker" in problem(client.get("/readyz"), 503)
    with worker("first") as first, worker("second"):
        eventually(lambda: client.workers() == 2, START_SECONDS)
        endless = client.submit(**ENDLESS_SHARDS)
        eventually(lambda: client.metric("featsieve_workers_busy") == 2)
        job = under_way(client, SHARDED)
        first.send_signal(signal.SIGTERM)
        assert first.wait(60) == 0
        assert client.workers() == 1
        client.post(f"/v1/jobs/{endless['id']}/cancel")
        # A full Redis takes no new job, but this one was accepted.
        bare.redis.config_set("maxmemory", 1)
        assert answer(client.ended(job)) == undisturbed[1]
    assert client.metric("featsieve_slices_lost_total") == 0
