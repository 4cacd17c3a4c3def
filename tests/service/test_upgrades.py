"""What earlier releases stored, and what happens while two releases share a Redis."""

import base64
import gzip
import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import redis

import featsieve
from featsieve.findings import Finding
from featsieve.migrations.sentences import with_findings
from featsieve.stamp import ENGINE, stamp_of
from featsieve.wire.models import Job
from featsieve.wording import listing
from featsieve_store.connection import Connection, key
from featsieve_store.leases import Leases
from featsieve_worker.slices import SliceRunner
from tests.running import ENDED, accepted, command, eventually
from tests.service.conftest import keyless_api, plain_redis
from tests.service.specs import QUICK, answer, cancel_everything, every_page, problem
from tests.service.test_scheduling import claim, present, save, sent_tasks


class Frozen:
    """What a release left in Redis, and what its API then answered."""

    def __init__(self, stored_format):
        path = Path(__file__).parents[1] / f"fixtures/format_{stored_format}/frozen.json.gz"
        frozen = json.loads(gzip.decompress(path.read_bytes()))
        self.ids = frozen["ids"]
        self.uploads = frozen["uploads"]
        self.replies = frozen["replies"]
        self.commands = frozen["redis"]
        self.jobs = self.replies["/v1/jobs"]["items"]
        self.datasets = [dataset for dataset in self.replies["/v1/datasets"]["items"] if dataset["created_at"]]


@pytest.fixture(params=[1, 2], ids="format {}".format)
def frozen(request):
    return Frozen(request.param)


@pytest.fixture(scope="module")
def old_store_session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    with plain_redis(folder) as url, keyless_api(url, folder, storage=folder / "cells") as api:
        yield api, url


@pytest.fixture
def old_store(old_store_session, frozen):
    """Today's API, with a storage for new cells, on a Redis that holds exactly what an earlier release left."""
    with redis.Redis.from_url(old_store_session[1]) as store, store.pipeline() as together:
        together.flushdb()
        for word, name, *values in frozen.commands:
            cells = name.startswith(key("cells"))
            together.execute_command(word, name, *(map(base64.b64decode, values) if cells else values))
        together.execute()
    return old_store_session


def cut_to(old, new):
    """`new` without the fields that `old` does not have, and with the port that its links had."""
    if isinstance(old, str) and isinstance(new, str) and old.startswith("http://127.0.0.1:"):
        return urlsplit(new)._replace(netloc=urlsplit(old).netloc).geturl()
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: cut_to(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def test_datasets_batches_and_ended_jobs_open_whole(old_store, frozen):
    api, _ = old_store
    expected = {path: reply for path, reply in frozen.replies.items() if path not in ("/v1/jobs", "/v1/datasets")}
    expected |= {f"/v1/jobs/{job['id']}": job for job in frozen.jobs if job["state"] in ENDED}
    for path, old in expected.items():
        new = api.get(path)
        if path.endswith(".csv"):
            assert all(row in new.text for row in old.splitlines())
        else:
            assert cut_to(old, accepted(new)) == old
    uploads = frozen.datasets
    assert cut_to(uploads, every_page(api, "/v1/datasets")[: len(uploads)]) == uploads
    assert [(job["id"], job["state"]) for job in every_page(api, "/v1/jobs")] == [
        (j["id"], j["state"]) for j in frozen.jobs
    ]
    for path in (f"/v1/jobs/{frozen.ids['validated on folds']}", f"/v1/batches/{frozen.ids['ended batch']}"):
        assert "clinic.csv" in api.get(f"{path}/report").raise_for_status().text


def codes_and_columns(described):
    assert [finding["message"] for finding in described["findings"]] == described["warnings"]
    return {finding["code"]: finding["columns"] for finding in described["findings"]}


@pytest.mark.parametrize("frozen", [2], indirect=True)
def test_stored_warnings_are_findings(old_store, frozen):
    api, url = old_store
    leaks = ["debtor's status", "closed: " + "long " * 20 + "name"]
    loans = frozen.ids["loans.csv"]
    assert codes_and_columns(accepted(api.get(f"/v1/datasets/{loans}"))) == {
        "mixed_columns": ["term"],
        "leak": leaks,
        "possible_leak": ["recoveries"],
        "constant_columns": ["branch"],
        "wild_cells": ["balance"],
    }
    assert codes_and_columns(api.job(frozen.ids["leaking"])["result"])["leak"][0] == leaks[0]
    assert "chance" in codes_and_columns(api.job(frozen.ids["chance"])["result"])
    assert "cut_short" in codes_and_columns(api.job(frozen.ids["cancelled"])["result"])

    cancel_everything(api)
    jobs = [api.submit(**QUICK | {"dataset": loans, "size": 1, "exclude": names}) for names in (leaks[:1], leaks)]
    finish(url)
    partly, wholly = (codes_and_columns(api.job(job["id"])["result"]) for job in jobs)
    assert partly["leak"] == leaks[1:]
    assert "leak" not in wholly


def test_a_leak_whose_columns_were_not_all_listed_cannot_be_excluded_away():
    names = [f"copy {number}" for number in range(60)]
    sentence = f"Columns that each alone give the class away: {listing(names, 50)}. If one is derived, ignore it."
    [finding] = with_findings({"features": names, "warnings": [sentence]})["findings"]
    assert Finding(**finding).without(names[:50]).code == "leak"


def test_idempotency_keys_still_hold(old_store, frozen):
    api, _ = old_store
    file, fields = (
        {"file": ("clinic.csv", frozen.uploads["clinic.csv"])},
        {"target": "outcome", "row_group": "patient"},
    )
    small = {"dataset": frozen.ids["clinic"], "criterion": "lda", "search": "sfs", "size": 2}
    grid = {"base": small, "grid": {"criterion": ["scatter", "naive_bayes"], "size": [2, 99]}, "skip_invalid": True}
    for name, path, given_key, request in (
        ("clinic", "datasets", "clinic.csv", {"files": file, "data": fields}),
        ("plain", "jobs", "plain", {"json": {"dataset": "iris"}}),
        ("ended batch", "batches", "grid", {"json": grid}),
    ):
        assert (
            accepted(api.post(f"/v1/{path}", headers={"Idempotency-Key": given_key}, **request))["id"]
            == frozen.ids[name]
        )


def test_unfinished_jobs_end_with_the_answer_to_their_spec(old_store, frozen, tmp_path):
    api, url = old_store
    unfinished = [job for job in frozen.jobs if job["state"] not in ENDED]
    with command("worker", "--workers", 2, log=tmp_path / "log", redis=url):
        ended = [api.ended(job, 1200) for job in unfinished]
        for job in ended:
            if job["id"] == frozen.ids["shards"]:
                assert answer(job)["guarantee"] == "optimal"
            else:
                assert answer(job) == answer(api.run(**job["spec"]))
    assert [cut_to(old["spec"], new["spec"]) for old, new in zip(unfinished, ended, strict=True)] == [
        job["spec"] for job in unfinished
    ]
    assert api.get(f"/v1/batches/{frozen.ids['queued batch']}").json()["counts"]["succeeded"] == 10
    assert {3, 11, 17, 24} <= set(api.job(frozen.ids["shards"])["result"]["indices"])


def test_all_of_it_can_be_cancelled_and_deleted(old_store, frozen):
    api, url = old_store
    for job in frozen.jobs:
        assert accepted(api.post(f"/v1/jobs/{job['id']}/cancel"))["state"] in ENDED
        assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204
    for dataset in frozen.datasets:
        assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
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


def finish(redis_url):
    connection = Connection(redis_url)
    leases = Leases(connection, "test")
    while lease := claim(leases):
        save(leases, SliceRunner(connection).run(lease, lambda: False))


def add_unknown_fields(bare, job, *fields):
    for field in fields:
        stored = json.loads(bare.redis.hget(key("job", job["id"]), field))
        bare.redis.hset(key("job", job["id"]), field, json.dumps(with_unknown_fields(stored)))


def test_the_api_and_the_client_pass_over_fields_of_a_later_release(bare):
    job = bare.ann.submit(**QUICK)
    finish(bare.redis_url)
    job = bare.ann.job(job["id"])
    add_unknown_fields(bare, job, "spec", "result", "progress")
    assert every_page(bare.ann, "/v1/jobs") == [job]
    assert Job.from_stored(json.dumps(with_unknown_fields(job))) == Job.model_validate(job)


def test_a_worker_does_not_run_a_spec_that_it_understands_only_in_part(bare):
    job = bare.ann.submit(**QUICK)
    add_unknown_fields(bare, job, "spec")
    finish(bare.redis_url)
    assert "later version" in bare.ann.job(job["id"])["error"]["detail"]


def test_a_record_from_a_later_version_is_not_misread(bare):
    job, other = bare.ann.submit(**QUICK), bare.ann.submit(**QUICK)
    bare.redis.hincrby(key("job", job["id"]), "format")
    bare.redis.hset(key("job", other["id"]), "spec", json.dumps(QUICK | {"search": "tomorrow"}))
    assert all("later version" in problem(bare.ann.get(f"/v1/jobs/{each['id']}"), 503) for each in (job, other))
