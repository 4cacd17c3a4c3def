"""`source`, over HTTP, from a real S3 server and from a folder."""

import io
import traceback
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest

from featsieve.data.reading import ReadOptions
from featsieve.data.sources import read_source
from featsieve.errors import TableError
from featsieve_service.client import Client, ServiceError
from tests import running
from tests.running import command, eventually, free_port
from tests.s3 import KEY_ID, SECRET
from tests.service.conftest import plain_redis

DAYS = ["2030-01-01 00%3A00", "2030-01-02 00%3A00"]


def part(seed):
    generator = np.random.default_rng(seed)
    frame = pl.DataFrame(generator.normal(size=(3000, 3)), ["a", "b", "spare"])
    return frame.with_columns(y=pl.col("a") > 0)


def as_parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


@pytest.fixture(scope="module")
def url(s3, folder):
    """An API that lets ann alone read under s3://tables/ann, and everyone under `folder`/open."""
    for owner in ("ann", "annex"):
        store = s3.folder(owner)
        for seed, day in enumerate(DAYS):
            store.put(f"sales/day={day}/part-0.parquet", as_parquet(part(seed)))
        store.put("sales/_SUCCESS", b"")
        store.put("sales-old/part-0.parquet", as_parquet(part(2)))
        store.put("sales.csv", part(0).write_csv().encode())
        store.put("cut.parquet", as_parquet(part(0))[:5000])
    port = free_port()
    settings = {
        "api_keys": "ann:key-a,bob:key-b",
        "sources": f"ann=s3://tables/ann, ann=s3://absent, {folder}/open",
        "max_rows": 5000,
        "max_bytes": "150kB",
        "log_level": "debug",
        "environment": s3.environment,
    }
    with (
        plain_redis(folder) as redis_url,
        command("api", "--redis", redis_url, "--port", port, log=folder / "api.log", **settings),
        running.Client(f"http://127.0.0.1:{port}", "key-a") as api,
    ):
        eventually(lambda: api.get("/v1/jobs").is_success)
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def ann(url):
    with Client(url, "key-a") as client:
        yield client


def refusal(client, source, **options):
    with pytest.raises(ServiceError) as raised:
        client.upload(source=source, target="y", **options)
    return raised.value.status, str(raised.value)


def test_a_folder_in_s3_is_refused_with_a_sample_and_then_read_with_it(ann):
    status, detail = refusal(ann, "s3://tables/ann/sales")
    assert (status, "Set `sample` to 5000" in detail) == (413, True)
    options = {"sample": 5000, "ignore": ["spare"], "tags": {"run": "nightly"}, "idempotency_key": "sales"}
    dataset = ann.upload("s3://tables/ann/sales/", "y", **options)
    assert (dataset.name, dataset.rows, dataset.sample.total_rows) == ("sales", 5000, 6000)
    assert (dataset.source.address, dataset.source.files, dataset.tags) == (
        "s3://tables/ann/sales/",
        2,
        options["tags"],
    )
    assert [(each.name, each.kind) for each in dataset.features] == [
        ("a", "numeric"),
        ("b", "numeric"),
        ("day", "date"),
    ]
    assert ann.upload("s3://tables/ann/sales/", "y", **options).id == dataset.id


def test_a_text_file_in_s3_may_be_larger_than_an_upload(ann):
    assert ann.upload("s3://tables/ann/sales.csv", "y").rows == 3000


def test_a_local_folder_is_read_by_the_service(url, folder):
    part(0).with_columns(half=pl.col("b") > 0).write_parquet(folder / "open/parts", partition_by="half", mkdir=True)
    with Client(url, "key-b") as bob:
        assert bob.upload(folder / "open/parts", "y").source.files == 2
        assert refusal(bob, folder / "open/../api.log")[0] == 403


def test_a_tenant_reads_only_under_its_prefixes(url, ann):
    for source in ("s3://tables/annex/sales", "s3://tables/ann/../annex/sales", "s3://tables"):
        assert refusal(ann, source)[0] == 403
    with Client(url, "key-b") as bob:
        status, detail = refusal(bob, "s3://tables/ann/sales.csv")
    assert (status, "FEATSIEVE_SOURCES" in detail) == (403, True)


def test_no_source_is_open_by_default(service, folder):
    reply = service.client.post("/v1/datasets", json={"source": str(folder), "target": "y"})
    assert reply.status_code == 403


def test_refusals_name_the_cause_and_no_credentials(ann, folder):
    causes = {
        "s3://tables/ann/missing": "No such file",
        "s3://absent/sales": "Check the bucket's name",
        "s3://tables/ann/cut.parquet": "cut.parquet cannot be read as Parquet",
    }
    for source, cause in causes.items():
        status, detail = refusal(ann, source)
        assert (status, cause in detail) == (422, True), detail
        assert not any(secret in detail + (folder / "api.log").read_text() for secret in (KEY_ID, SECRET))
    assert "not both" in refusal(ann, "s3://tables/ann/sales", X=[[1]])[1]
    assert "did you mean 'sample'?" in refusal(ann, "s3://tables/ann/sales", sampel=100)[1]


@pytest.fixture
def environment(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return monkeypatch


def test_a_key_is_taken_as_it_is_written(s3, environment):
    towns = ["São Paulo", "a+b", "[x]*", "what?", "#1", "Rio%2FSul"]
    for town in towns:
        s3.folder("towns").put(f"town={town}/0.parquet", as_parquet(part(0).head(20)))
    table = read_source("s3://tables/towns", ReadOptions(target="y"))
    assert table.categories[3] == sorted(map(unquote, towns))


def test_wrong_credentials_are_refused_and_not_quoted(s3, environment):
    environment.setenv("AWS_ACCESS_KEY_ID", "mistyped-key-id")
    with pytest.raises(TableError, match="object store") as refused:
        read_source("s3://tables/towns", ReadOptions(target="y"))
    assert "mistyped-key-id" not in "".join(traceback.format_exception(refused.value))
