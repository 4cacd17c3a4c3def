"""What the first release stored, and what happens while two releases share a Redis."""

import base64
import gzip
import json
import shutil
from pathlib import Path

import pytest
import redis

import featsieve
from featsieve.stamp import ENGINE, stamp_of
from featsieve.wire.models import Job
from featsieve_store.connection import Connection, key
from featsieve_store.leases import Leases
from featsieve_worker.slices import SliceRunner
from tests.running import ENDED, accepted, command, eventually
from tests.service.conftest import keyless_api, plain_redis
from tests.service.specs import QUICK, answer, every_page, problem
from tests.service.test_scheduling import claim, present, save, sent_tasks

FROZEN = json.loads(gzip.decompress((Path(__file__).parents[1] / "fixtures/format_1/frozen.json.gz").read_bytes()))
IDS, REPLIES = FROZEN["ids"], FROZEN["replies"]
JOBS = REPLIES["/v1/jobs"]["items"]


@pytest.fixture(scope="module")
def old_store_session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with plain_redis(folder) as url, keyless_api(url, folder) as api:
        yield api, url


@pytest.fixture
def old_store(old_store_session):
    """Today's API on a Redis that holds exactly what commit 866589c left."""
    with redis.Redis.from_url(old_store_session[1]) as store, store.pipeline() as together:
        together.flushdb()
        for word, name, *values in FROZEN["redis"]:
            cells = name.startswith(key("cells"))
            together.execute_command(word, name, *(map(base64.b64decode, values) if cells else values))
        together.execute()
    return old_store_session


def cut_to(old, new):
    """`new` without the fields that `old` does not have."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: cut_to(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def test_datasets_batches_and_ended_jobs_open_whole(old_store):
    api, _ = old_store
    expected = {path: reply for path, reply in REPLIES.items() if path not in ("/v1/jobs", "/v1/datasets")}
    expected |= {f"/v1/jobs/{job['id']}": job for job in JOBS if job["state"] in ENDED}
    for path, old in expected.items():
        new = api.get(path)
        if path.endswith(".csv"):
            assert all(row in new.text for row in old.splitlines())
        else:
            assert cut_to(old, accepted(new)) == old
    uploads = REPLIES["/v1/datasets"]["items"][:3]
    assert cut_to(uploads, every_page(api, "/v1/datasets")[:3]) == uploads
    assert [(job["id"], job["state"]) for job in every_page(api, "/v1/jobs")] == [(j["id"], j["state"]) for j in JOBS]
    for path in (f"/v1/jobs/{IDS['validated on folds']}", f"/v1/batches/{IDS['ended batch']}"):
        assert "clinic.csv" in api.get(f"{path}/report").raise_for_status().text


def test_idempotency_keys_still_hold(old_store):
    api, _ = old_store
    file, fields = (
        {"file": ("clinic.csv", FROZEN["uploads"]["clinic.csv"])},
        {"target": "outcome", "row_group": "patient"},
    )
    small = {"dataset": IDS["clinic"], "criterion": "lda", "search": "sfs", "size": 2}
    grid = {"base": small, "grid": {"criterion": ["scatter", "naive_bayes"], "size": [2, 99]}, "skip_invalid": True}
    for name, path, given_key, request in (
        ("clinic", "datasets", "clinic.csv", {"files": file, "data": fields}),
        ("plain", "jobs", "plain", {"json": {"dataset": "iris"}}),
        ("ended batch", "batches", "grid", {"json": grid}),
    ):
        assert accepted(api.post(f"/v1/{path}", headers={"Idempotency-Key": given_key}, **request))["id"] == IDS[name]


def test_unfinished_jobs_end_with_the_answer_to_their_spec(old_store, tmp_path):
    api, url = old_store
    unfinished = [job for job in JOBS if job["state"] not in ENDED]
    with command("worker", "--workers", 2, log=tmp_path / "log", redis=url):
        ended = [api.ended(job, 1200) for job in unfinished]
        for job in ended:
            if job["id"] == IDS["shards"]:
                assert answer(job)["guarantee"] == "optimal"
            else:
                assert answer(job) == answer(api.run(**job["spec"]))
    assert [cut_to(old["spec"], new["spec"]) for old, new in zip(unfinished, ended, strict=True)] == [
        job["spec"] for job in unfinished
    ]
    assert api.get(f"/v1/batches/{IDS['queued batch']}").json()["counts"]["succeeded"] == 10
    assert {3, 11, 17, 24} <= set(api.job(IDS["shards"])["result"]["indices"])


def test_all_of_it_can_be_cancelled_and_deleted(old_store):
    api, url = old_store
    for job in JOBS:
        assert accepted(api.post(f"/v1/jobs/{job['id']}/cancel"))["state"] in ENDED
        assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204
    for name in ("clinic", "later", "numbers"):
        assert api.delete(f"/v1/datasets/{IDS[name]}").status_code == 204
    with redis.Redis.from_url(url) as store:
        assert store.keys("*job_*") == store.keys("*batch_*") == store.keys("*dataset_*") == []
        assert set(store.hvals(key("usage", "default"))) == {b"0"}


def test_any_change_to_the_engines_source_changes_its_stamp(tmp_path):
    copy = Path(shutil.copytree(Path(featsieve.__file__).parent, tmp_path / "featsieve"))
    assert stamp_of(copy) == ENGINE
    with max(copy.rglob("*.py"), key=lambda path: len(path.parts)).open("a") as deepest:
        deepest.write(" ")
    assert stamp_of(copy) != ENGINE


def test_a_job_stays_with_its_engine_until_that_has_gone_and_then_starts_again_once(bare):
    job = bare.ann.submit(**QUICK)
    connection = Connection(bare.redis_url)
    old, new = (Leases(connection, name, engine=name) for name in ("old", "new"))
    save(old, claim(old).continued({"old": 0}, [{"old": 1}, {"old": 2}], None, {"a report": "of its own kind"}))
    straggler = Leases(connection, "straggler", engine="old")
    late = claim(straggler)
    present(old), present(new)
    assert claim(new) is None
    assert (len(eventually(lambda: sent_tasks(bare, "old"))), sent_tasks(bare, "new")) == (1, [])
    assert every_page(bare.ann, "/v1/jobs")[0]["progress"]["best"] is None

    bare.redis.zrem(key("engines"), "old")
    again = claim(present(new))
    assert (again.task, again.checkpoint, again.outcomes) == ("0", None, None)
    assert not save(straggler, late.continued(None, [], {"old": 1}, {}))
    save(new, again.continued({"new": 0}, [], None, {"another": "kind"}))
    assert claim(present(old)) is None
    assert claim(new).checkpoint == {"new": 0}
    assert bare.ann.post(f"/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"


def with_unknown_fields(value):
    """In the object and in each of its parts that is a model too."""
    parts = ("criterion", "cv", "search", "best", "spec", "result", "progress")
    nested = {name: with_unknown_fields(value[name]) for name in parts if isinstance(value.get(name), dict)}
    return value | nested | {"tomorrow": 1}


def finish(bare):
    connection = Connection(bare.redis_url)
    leases = Leases(connection, "test")
    while lease := claim(leases):
        save(leases, SliceRunner(connection).run(lease, lambda: False))


def add_unknown_fields(bare, job, *fields):
    for field in fields:
        stored = json.loads(bare.redis.hget(key("job", job["id"]), field))
        bare.redis.hset(key("job", job["id"]), field, json.dumps(with_unknown_fields(stored)))


def test_the_api_and_the_client_pass_over_fields_of_a_later_release(bare):
    job = bare.ann.submit(**QUICK)
    finish(bare)
    job = bare.ann.job(job["id"])
    add_unknown_fields(bare, job, "spec", "result", "progress")
    assert every_page(bare.ann, "/v1/jobs") == [job]
    assert Job.from_stored(json.dumps(with_unknown_fields(job))) == Job.model_validate(job)


def test_a_worker_does_not_run_a_spec_that_it_understands_only_in_part(bare):
    job = bare.ann.submit(**QUICK)
    add_unknown_fields(bare, job, "spec")
    finish(bare)
    assert "later version" in bare.ann.job(job["id"])["error"]["detail"]


def test_a_record_from_a_later_version_is_not_misread(bare):
    job, other = bare.ann.submit(**QUICK), bare.ann.submit(**QUICK)
    bare.redis.hincrby(key("job", job["id"]), "format")
    bare.redis.hset(key("job", other["id"]), "spec", json.dumps(QUICK | {"search": "tomorrow"}))
    assert all("later version" in problem(bare.ann.get(f"/v1/jobs/{each['id']}"), 503) for each in (job, other))
