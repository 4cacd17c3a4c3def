"""The queue and the leases, with the test itself in the place of the workers."""

import itertools
import json
import time
from collections import Counter

import pytest

from featsieve.stamp import ENGINE
from featsieve_store.access.rights import CELERY_PREFIX
from featsieve_store.broker import app as broker
from featsieve_store.connection import Connection, key
from featsieve_store.leases import Leases
from featsieve_store.records import ending
from tests.running import accepted, eventually
from tests.service.specs import QUICK

TOKENS = itertools.count()


@pytest.fixture
def worker(bare):
    return lambda name="one", engine=ENGINE: Leases(Connection(bare.redis_url), name, engine=engine)


def claim(leases):
    return leases.exchange(None, next(TOKENS))[1]


def save(leases, done):
    return leases.exchange(done, None)[0]


def turns(leases, count, seconds=lambda lease: 0, charge=lambda: None):
    """Who gets the next slices, where no job ever ends."""
    served = []
    for _ in range(count):
        lease = claim(leases)
        time.sleep(seconds(lease))
        charge()
        save(leases, lease.continued({}, [], None, {}))
        served.append(lease.job)
    return served


def backdate(bare, milliseconds):
    """Makes the running slice seem to have taken so much longer."""
    [(holder, lease)] = bare.redis.hgetall(key("held")).items()
    lease = json.loads(lease)
    bare.redis.hset(key("held"), holder, json.dumps(lease | {"since": lease["since"] - milliseconds}))


def present(leases):
    leases.announce_pool()
    assert leases.beat(None).ready
    return leases


def sent_tasks(bare, engine=ENGINE):
    """Takes the messages off Celery's queue, oldest first."""
    messages = bare.redis.rpop(CELERY_PREFIX + broker.queue_of(engine).name, 100) or []
    return [json.loads(message)["headers"] for message in messages]


def test_an_idle_worker_is_sent_a_task_that_names_the_job_and_a_lost_one_is_sent_again(bare, worker):
    one = present(worker())
    job = bare.ann.submit(**QUICK)
    bare.ann.submit(**QUICK | {"seed": 1})
    [lost] = eventually(lambda: sent_tasks(bare))
    [again] = eventually(lambda: present(one) and sent_tasks(bare))
    assert (lost["task"], lost["kwargsrepr"]) == (broker.TASK, repr({"job": job["id"]}))
    assert (again["kwargsrepr"], again["id"] != lost["id"]) == (lost["kwargsrepr"], True)


def test_a_celery_task_runs_only_its_own_job_and_ends_when_anothers_turn_comes(bare, worker):
    first, second, one = bare.ann.submit(**QUICK)["id"], bare.ann.submit(**QUICK)["id"], worker()
    lease = one.exchange(None, 1, second, out_of_turn=True)[1]
    assert lease.job["id"] == second
    present(one)
    assert one.exchange(lease.continued({}, [], None, {}), 2, second) == (True, None)
    assert [task["kwargsrepr"] for task in eventually(lambda: sent_tasks(bare))] == [repr({"job": first})]


def test_a_task_goes_to_one_worker_and_is_saved_once(bare, worker):
    bare.ann.submit(**QUICK)
    one, other = worker("one"), worker("other")
    lease = claim(one)
    assert claim(other) is None
    done = lease.continued({"state": 2**127 + 1, "score": 0.1 + 0.2}, [], None, {})
    assert not save(other, done)
    first, repeat = one.exchange(done, -1), one.exchange(done, -1)
    assert (first[0], repeat[0]) == (True, False)
    assert first[1].checkpoint == repeat[1].checkpoint == {"state": 2**127 + 1, "score": 0.1 + 0.2}


def test_a_parent_resumes_once_with_its_childrens_outcomes_in_order(bare, worker):
    bare.ann.submit(**QUICK)
    one = worker()
    save(one, claim(one).continued({"root": 1}, [{"child": i} for i in range(12)], None, {}))
    holders = [worker(f"holder {i}") for i in range(12)]
    leases = [claim(holder) for holder in holders]
    for holder, lease in reversed(list(zip(holders, leases, strict=True))):
        assert claim(one) is None
        save(holder, lease.continued(None, [], lease.checkpoint, {}))
    root = claim(one)
    assert (root.checkpoint, root.outcomes) == ({"root": 1}, [{"child": i} for i in range(12)])
    save(one, root.continued({"root": 2}, [], None, {}))
    assert claim(one).outcomes is None
    assert bare.redis.hkeys(key("reports", root.job["id"])) == [b"0"]


def test_a_worker_whose_lease_lapsed_cannot_save(bare, worker):
    job = bare.ann.submit(**QUICK)
    silent, other = worker("silent"), worker("other")
    lapsed = claim(silent)
    bare.redis.zadd(key("leases"), {"silent:0": 0})
    taken = eventually(lambda: claim(other))
    assert not silent.beat(lapsed.token).leased
    assert not save(silent, lapsed.ended(ending("failed", error="late")))
    assert save(other, taken.ended(ending("failed", error="in time")))
    assert bare.ann.job(job["id"])["error"] == {"detail": "in time"}


def test_a_cancel_needs_no_worker_and_fences_the_running_slice(bare, worker):
    job, one = bare.ann.submit(**QUICK), worker()
    lease = claim(one)
    assert one.beat(lease.token).leased
    assert bare.ann.post(f"/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"
    assert not one.beat(lease.token).leased
    assert not save(one, lease.continued({}, [], None, {}))
    assert claim(one) is None


def test_crashes_count_only_while_the_task_makes_no_progress(bare, worker):
    bare.ann.submit(**QUICK)
    one = worker()
    for _ in range(3):
        turns(one, 1)
        for _ in range(2):
            claim(one)
            one.retire("it fell over")
    assert claim(one).given_up is None
    one.retire("it fell again")
    assert "it fell again" in claim(one).given_up


def test_a_new_job_goes_before_long_ones(bare, worker):
    for _ in range(6):
        bare.ann.submit(**QUICK)
    # The slices count as so long that a busy machine cannot change the order.
    for _ in range(3):
        turns(worker(), 6, charge=lambda: backdate(bare, 500_000))
        newcomer = bare.ann.submit(**QUICK)["id"]
        assert [job["id"] for job in turns(worker(), 1)] == [newcomer]
        bare.ann.delete(f"/v1/jobs/{newcomer}")


def test_a_batch_holds_up_neither_another_tenant_nor_its_own(bare, worker):
    batch = accepted(bare.ann.post("/v1/batches", json={"jobs": [QUICK] * 50}))
    started = {job["id"] for job in turns(worker(), 30)}
    assert started <= set(batch["jobs"][:8])
    theirs = bare.bob.submit(**QUICK)["id"]
    assert theirs in [job["id"] for job in turns(worker(), 2)]
    bare.bob.delete(f"/v1/jobs/{theirs}")
    own = bare.ann.submit(**QUICK)["id"]
    assert own in [job["id"] for job in turns(worker(), 2)]


def test_tenants_share_time_rather_than_turns(bare, worker):
    for tenant in (bare.ann, bare.bob):
        accepted(tenant.post("/v1/batches", json={"jobs": [QUICK] * 3}))
    served = Counter(job["tenant"] for job in turns(worker(), 20, lambda lease: lease.job["tenant"] == "ann"))
    assert served["bob"] > 3 * served["ann"] > 0
