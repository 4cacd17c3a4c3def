"""Cells outside Redis: in a folder, in a bucket, and on a disk that fills up."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
import redis

from featsieve.data import codec
from featsieve.data.bundled import load_bundled
from featsieve.errors import TableError
from featsieve_service.folders import own_temporary_folder
from featsieve_store.cells import Cells
from featsieve_store.connection import Connection, key
from featsieve_store.errors import InterruptedUploadError, StorageUnreachableError
from featsieve_store.leases import Leases
from featsieve_store.records import Creation, Quota
from featsieve_worker.slices import SliceRunner
from tests.running import START_SECONDS, accepted, command, eventually, running_service
from tests.s3 import KEY_ID, SECRET
from tests.service.conftest import keyless_api, plain_redis
from tests.service.specs import QUICK, answer, noise, problem
from tests.service.test_codec import described
from tests.service.test_scheduling import claim, present, save, sent_tasks

WINE = load_bundled("wine")


@pytest.fixture(scope="module")
def apiless_redis(tmp_path_factory):
    """No API collects anything here, so the test decides when that happens."""
    with plain_redis(tmp_path_factory.mktemp("apiless")) as url:
        yield url


class Place:
    """A storage of one kind, and a look at what it holds that does not go through featsieve."""

    def __init__(self, url, address, list_names):
        self.connection = Connection(url)
        self.cells = Cells(self.connection, address)
        self._list_names = list_names

    def holds(self, dataset_id):
        return any(dataset_id in name for name in self._list_names())

    def adopt(self, staged):
        dataset = {"id": staged.id, "bytes": staged.bytes, "tags": "{}"}
        terms = Creation("dataset", "ann", "request", Quota(), None).arguments()
        self.connection.call("create_dataset", **terms, dataset=dataset, parts=staged.parts)

    def let_a_minute_pass(self):
        for name in self.connection.redis.keys(key("unowned", "*")):
            self.connection.redis.zadd(name, dict.fromkeys(self.connection.redis.zrange(name, 0, -1), 0))

    def has_loose_ends(self):
        return self.connection.redis.keys(key("unowned", "*")) + self.connection.redis.keys(key("staged"))


@pytest.fixture
def s3_variables(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(params=["redis", "folder", "bucket"])
def place(request, apiless_redis, tmp_path, monkeypatch):
    monkeypatch.setattr(codec, "PART_BYTES", 8000)
    with redis.Redis.from_url(apiless_redis) as store:
        store.flushdb()
        if request.param == "redis":
            yield Place(apiless_redis, None, lambda: map(str, store.keys(key("cells", "*"))))
        elif request.param == "folder":
            yield Place(apiless_redis, str(tmp_path / "cells"), lambda: map(str, tmp_path.rglob("*")))
        else:
            request.getfixturevalue("s3_variables")
            objects = request.getfixturevalue("s3").folder(tmp_path.name)
            address = f"s3://tables/{tmp_path.name}"
            yield Place(apiless_redis, address, lambda: [each["path"] for each in objects.list().collect()])


def test_a_table_is_kept_while_it_is_owned_and_collected_after_a_crash_in_its_deletion(place):
    staged = place.cells.stage("dataset_1", WINE)
    assert staged.parts > 2
    place.adopt(staged)
    place.let_a_minute_pass()
    place.cells.collect()
    assert described(place.cells.load("dataset_1")) == described(WINE)
    assert place.cells.load_info("dataset_1") == WINE.info

    place.connection.call("delete_dataset", tenant="ann", id="dataset_1")
    assert place.holds("dataset_1")
    with pytest.raises(TableError, match="deleted"):
        place.cells.load("dataset_1")
    place.cells.collect()
    assert not place.holds("dataset_1")
    assert not place.has_loose_ends()


def test_an_upload_that_nobody_adopts_is_collected_and_can_then_be_no_dataset(place):
    staged = place.cells.stage("dataset_1", WINE)
    place.cells.collect()
    assert place.holds("dataset_1")
    place.let_a_minute_pass()
    place.cells.collect()
    assert not place.holds("dataset_1")
    with pytest.raises(InterruptedUploadError):
        place.adopt(staged)
    assert not place.has_loose_ends()


def test_a_writer_that_stalls_until_it_is_given_up_leaves_nothing(place, monkeypatch):
    call = place.connection.call

    def stalling(function, **arguments):
        reply = call(function, **arguments)
        if function == "renew_upload" and reply["staged"]:
            place.let_a_minute_pass()
            place.cells.collect()
        return reply

    monkeypatch.setattr(place.connection, "call", stalling)
    with pytest.raises(InterruptedUploadError):
        place.cells.stage("dataset_1", WINE)
    assert place.holds("dataset_1")
    place.let_a_minute_pass()
    place.cells.collect()
    assert not place.holds("dataset_1")


@pytest.mark.parametrize("wrong", ["AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"])
def test_a_bucket_that_refuses_is_named_and_no_key_is(apiless_redis, s3_variables, monkeypatch, wrong):
    monkeypatch.setenv(wrong, "hunter2")
    with pytest.raises(StorageUnreachableError, match=r"s3://tables/refusing .* 403") as refusal:
        Cells(Connection(apiless_redis), "s3://tables/refusing").stage("dataset_1", WINE)
    assert not any(secret in str(refusal.value) for secret in ("hunter2", KEY_ID, SECRET))
    assert refusal.value.__suppress_context__


def test_serve_keeps_cells_in_its_data_folder_until_they_are_deleted_or_expire(service):
    client = service.client
    with redis.Redis.from_url(service.redis_url) as store:
        kept = accepted(client.post("/v1/datasets", json=noise()))
        assert store.keys(f"*{kept['id']}") == [key("dataset", kept["id"]).encode()]
    cells = service.folder / "cells" / kept["id"]
    assert sum(part.stat().st_size for part in cells.iterdir()) == kept["bytes"]
    assert client.delete(f"/v1/datasets/{kept['id']}").status_code == 204
    assert not cells.exists()

    expiring = accepted(client.post("/v1/datasets", json=noise() | {"ttl": 1}))
    eventually(lambda: not (service.folder / "cells" / expiring["id"]).exists())


def run_all(leases, runner):
    while lease := claim(leases):
        save(leases, runner.run(lease, lambda: False))


def test_a_job_waits_for_a_worker_that_reaches_its_storage(bare, tmp_path):
    folder, elsewhere = tmp_path / "cells", tmp_path / "mounted elsewhere"
    connection = Connection(bare.redis_url)
    with keyless_api(bare.redis_url, tmp_path, storage=folder, api_keys="ann:key-a") as api:
        api.headers["Authorization"] = "Bearer key-a"
        dataset = accepted(api.post("/v1/datasets", json=noise()))["id"]
        stored, built_in = api.submit(**QUICK | {"dataset": dataset}), api.submit(**QUICK)
        without = Leases(connection, "without")
        run_all(without, SliceRunner(connection))
        assert [api.job(job["id"])["state"] for job in (stored, built_in)] == ["queued", "succeeded"]
        assert claim(present(without)) is None
        assert not connection.redis.exists(key("tickets"))

        shutil.copytree(folder, elsewhere)
        reaching = Leases(connection, "reaching")
        reaching.storage = Cells(connection, str(elsewhere)).identify()
        assert present(reaching).beat(None).storage == reaching.storage
        eventually(lambda: sent_tasks(bare))
        run_all(reaching, SliceRunner(connection, storage=str(elsewhere)))
        assert api.job(stored["id"])["state"] == "succeeded"
    assert "FEATSIEVE_STORAGE is not set" in problem(bare.ann.get(f"/v1/datasets/{dataset}"), 503)
    with pytest.raises(StorageUnreachableError, match="names another"):
        Cells(connection, str(tmp_path / "empty")).load(dataset)


def test_a_worker_says_that_it_cannot_reach_the_bucket_and_takes_the_job_once_it_can(bare, s3, tmp_path):
    apis, workers, log = s3.folder("apis"), s3.folder("workers"), tmp_path / "worker.log"

    def copy_the_objects():
        for each in sorted(apis.list().collect(), key=lambda each: each["path"]):
            workers.put(each["path"], apis.get(each["path"]).bytes())

    def complaints():
        return log.read_text().count("cannot reach the storage")

    reaching = {"redis": bare.redis_url, "environment": s3.environment, "storage": "s3://tables/workers"}
    with (
        keyless_api(bare.redis_url, tmp_path, storage="s3://tables/apis", environment=s3.environment) as api,
        command("worker", "--workers", 1, log=log, **reaching),
    ):
        first, second = (accepted(api.post("/v1/datasets", json=noise()))["id"] for _ in range(2))
        job = api.submit(**QUICK | {"dataset": first})
        eventually(complaints, START_SECONDS)
        assert api.run(**QUICK)["state"] == "succeeded"
        assert api.job(job["id"])["state"] == "queued"
        copy_the_objects()
        expected = answer(api.ended(job))

        # This time the worker finds out only when it has taken the job.
        workers.delete("identity/0")
        job = api.submit(**QUICK | {"dataset": second})
        eventually(lambda: complaints() == 2)
        copy_the_objects()
        assert answer(api.ended(job)) == expected
        assert api.metric("featsieve_slices_lost_total") == 0

        assert len(api.get(f"/v1/jobs/{job['id']}/data.csv").raise_for_status().text.splitlines()) == 41
        for dataset in (first, second):
            assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
        assert [each["path"] for each in apis.list().collect()] == ["identity/0"]
    assert SECRET not in log.read_text() + (tmp_path / "api.log").read_text()


def test_an_api_removes_the_temporary_files_of_one_that_was_killed(tmp_path, monkeypatch):
    abandoned, in_use = (tmp_path / f"featsieve-api-{name}" for name in ("abandoned", "in-use"))
    for folder in (abandoned, in_use):
        (folder / "upload").mkdir(parents=True)
    os.utime(abandoned, (0, 0))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    async def live():
        async with own_temporary_folder():
            assert Path(tempfile.mkdtemp()).match(f"{tmp_path}/featsieve-api-*/*")
            await asyncio.to_thread(eventually, lambda: not abandoned.exists())

    asyncio.run(live())
    assert list(tmp_path.glob("featsieve-*")) == [in_use]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    yield disk
    subprocess.run(["umount", disk], check=True)


def fill_up(disk):
    with open(disk / "another program's", "ab", buffering=0) as file, suppress(OSError):
        while file.write(bytes(2**16)):
            pass


def test_a_full_disk_is_a_507_that_names_it_while_reads_and_deletes_go_on(small_disk, tmp_path):
    with running_service(workers=1, folder=tmp_path, data_dir=small_disk) as service:
        client, server = service.client, service.part("redis")
        datasets = []
        while (reply := client.post("/v1/datasets", json=noise(rows=4000, features=60))).is_success:
            datasets.append(reply.json()["id"])
        assert str(small_disk) in problem(reply, 507)
        assert set(os.listdir(small_disk / "cells")) == {*datasets, "identity"}
        job = client.run(**QUICK | {"dataset": datasets[0]})

        fill_up(small_disk)
        assert str(small_disk) in problem(client.post("/v1/jobs", json=QUICK), 507)
        assert client.job(job["id"]) == job
        assert client.delete(f"/v1/jobs/{job['id']}").status_code == 204
        for dataset in datasets[1:]:
            fill_up(small_disk)
            assert client.delete(f"/v1/datasets/{dataset}").status_code == 204
        assert client.run(**QUICK | {"dataset": datasets[0]})["state"] == "succeeded"
        assert service.part("redis") == server
        assert f"The disk that holds {small_disk}" in service.log
