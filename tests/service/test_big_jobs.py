"""How a worker spares its memory and Redis. The test runs the slices, with the workers' own code."""

import time

import pytest

from featsieve_store.cells import Cells
from featsieve_store.connection import Connection
from featsieve_store.leases import Leases
from featsieve_worker import memory, slices
from tests.running import accepted
from tests.service.specs import ENDLESS, QUICK, noise
from tests.service.test_scheduling import claim, present, save


@pytest.fixture
def leases(bare):
    return Leases(Connection(bare.redis_url), "test")


def workspaces_within(bare, limit):
    connection = Connection(bare.redis_url)
    return memory.Workspaces(connection, Cells(connection), limit)


def forked(bare, leases, children, at_once):
    bare.ann.submit(**QUICK)
    save(leases, claim(leases).continued({}, [{}] * children, None, {}, at_once))


def test_a_task_runs_to_its_end_before_its_sibling_starts(bare, leases):
    forked(bare, leases, 3, 3)
    order = []
    while not (lease := claim(leases)).is_root:
        order.append(lease.task)
        save(leases, lease.continued({}, [], {"ended": True} if order.count(lease.task) == 2 else None, {}))
    assert order == ["0.1", "0.1", "0.2", "0.2", "0.3", "0.3"]


def test_only_so_many_children_are_under_way_at_once(bare, leases):
    forked(bare, leases, 5, 2)
    workers = [Leases(Connection(bare.redis_url), name) for name in "abc"]
    rounds = []
    while not (held := [(each, lease) for each in workers if (lease := claim(each))])[0][1].is_root:
        rounds.append(sorted(lease.task for _, lease in held))
        for each, lease in held:
            save(each, lease.continued(None, [], {"of": lease.task}, {}))
    assert rounds == [["0.1", "0.2"], ["0.3", "0.4"], ["0.5"]]
    assert held[0][1].outcomes == [{"of": f"0.{child}"} for child in range(1, 6)]


@pytest.mark.parametrize(("size", "workers"), [(1000, 3), (600_000, 1), (600_000, 3), (1_990_000, 1)])
def test_slices_grow_with_the_checkpoint_so_that_a_job_saves_under_50_mb_a_minute(bare, leases, size, workers):
    for name in range(workers):
        present(Leases(Connection(bare.redis_url), str(name)))
    forked(bare, leases, 3, 3)
    save(leases, claim(leases).continued({"state": "x" * size}, [], None, {}))
    seconds = slices.slice_seconds(claim(leases))
    assert seconds == slices.SLICE_SECONDS or 45e6 < workers * size * 60 / seconds < 50e6
    assert (seconds == slices.SLICE_SECONDS) == (size == 1000)


def test_waiting_for_a_worker_is_not_counted_as_searching(bare, leases, monkeypatch):
    job = bare.ann.submit(dataset="wdbc", criterion="knn", search="exhaustive", size=12, budget={"seconds": 0.5})
    runner, hours, clock = slices.SliceRunner(Connection(bare.redis_url)), 0, time.perf_counter
    runner.run(claim(leases), lambda: True)  # This loads the kernels.
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 3600 * hours)
    while lease := claim(leases):
        save(leases, runner.run(lease, lambda: True))
        hours += 1
    assert hours > 1
    assert 0.5 <= bare.ann.job(job["id"])["result"]["seconds"] < 3600


@pytest.mark.parametrize(("limit", "kept"), [(8 << 30, True), (1 << 20, False)])
def test_another_jobs_workspace_is_kept_only_while_there_is_room(bare, leases, limit, kept):
    workspaces, jobs = workspaces_within(bare, limit), []
    for name in "ab":
        bare.ann.submit(**ENDLESS)
        jobs.append(claim(Leases(Connection(bare.redis_url), name)).job)
        workspaces.of(jobs[-1])
    assert [job["id"] in workspaces for job in jobs] == [kept, True]


def test_what_an_ended_job_left_behind_is_dropped_when_the_next_starts(bare, leases, monkeypatch):
    monkeypatch.setattr(memory, "_SMALL_TABLES_BYTES", 1)
    loaded, load = [], Cells.load
    monkeypatch.setattr(Cells, "load", lambda cells, name: loaded.append(name) or load(cells, name))
    dataset = accepted(bare.ann.post("/v1/datasets", json=noise()))["id"]
    workspaces, earlier = workspaces_within(bare, 8 << 30), None
    for name in (dataset, dataset, "wine", dataset):
        job = bare.ann.submit(**QUICK | {"dataset": name})
        workspaces.of(claim(leases).job)
        assert earlier not in workspaces
        earlier = accepted(bare.ann.post(f"/v1/jobs/{job['id']}/cancel"))["id"]
    assert loaded == [dataset, "wine", dataset]
    workspaces.tidy()
    assert earlier not in workspaces
