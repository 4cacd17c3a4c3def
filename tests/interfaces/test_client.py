import csv
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featsieve_service.client import Client, ServiceError
from tests.interfaces.samples import AWKWARD_NAMES, AWKWARD_TARGET, ENDLESS, KEYS
from tests.running import eventually, kill


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_goes_from_a_file_to_its_chosen_columns(client, folder):
    dataset = client.upload("wine.csv", "class", ignore=["ash", "hue"], header=True)
    assert (dataset.name, len(dataset.features)) == ("wine.csv", 11)
    assert client.dataset(dataset.id) == dataset
    assert client.estimate(dataset.id, search="exhaustive", size=np.int64(2)).evaluations == 55

    job = client.wait(client.submit(dataset.id, search="sfs", size=3))
    assert list(client.jobs(dataset=dataset.id)) == [client.job(job.id)] == [job]
    (header, *rows), (names, *whole) = rows_of(client.data(job)), rows_of((folder / "wine.csv").read_bytes())
    assert header == [*job.result.features, "class"]
    np.testing.assert_array_equal(np.array(rows, float), np.array(whole, float)[:, [names.index(n) for n in header]])

    client.delete_dataset(dataset.id)
    with pytest.raises(ServiceError, match="dataset has been deleted") as refusal:
        client.data(job)
    assert refusal.value.status == 404
    client.delete(job)
    assert not list(client.jobs(dataset=dataset.id))


def test_the_csv_keeps_text_and_gaps_and_disarms_formulas(client):
    lines = ["n,text,y", *(["0.1,=A1,-1", '-2e-300,"a,""b""",1', ",,-1", "12345678901,é,1"] * 5)]
    dataset = client.upload("\n".join(lines).encode(), "y")
    job = client.wait(client.submit(dataset.id, search="sfs", size=2))
    assert rows_of(client.data(job))[1:5] == [
        ["0.1", "'=A1", "-1"],
        ["-2e-300", 'a,"b"', "1"],
        ["", "", "-1"],
        ["12345678901", "é", "1"],
    ]


def test_the_csv_disarms_names_and_labels(client, awkward_csv):
    dataset = client.upload(awkward_csv, AWKWARD_TARGET)
    header, *rows = rows_of(client.data(client.wait(client.submit(dataset.id, size=len(AWKWARD_NAMES)))))
    assert (header[0], header[2], header[-1]) == (AWKWARD_NAMES[0], "'=1+1", f"'{AWKWARD_TARGET}")
    assert rows[1][-1] == "'@SUM(A1)"


def test_a_running_job_has_no_csv_until_it_is_cancelled(client):
    job, seen = client.submit("wdbc", **ENDLESS), []
    try:
        eventually(lambda: client.job(job.id).progress.best)
        with pytest.raises(TimeoutError, match="has not ended"):
            client.wait(job, seen.append, timeout=0.5)
        with pytest.raises(ServiceError, match="Wait for it to end") as refusal:
            client.data(job)
    finally:
        job = client.cancel(job)
    assert (refusal.value.status, job.state, seen[-1].state) == (409, "cancelled", "running")
    assert len(rows_of(client.data(job))[0]) == 16


def test_lists_a_batch_of_more_than_a_page(client):
    base = {"dataset": "iris", "criterion": "scatter", "search": "sfs", "size": 1}
    batch = client.wait(client.submit_batch(base=base, grid={"seed": list(range(105))}))
    assert client.batch(batch.id).counts["succeeded"] == 105
    assert [job.id for job in client.jobs(batch=batch.id)] == batch.jobs[::-1]


def test_uploads_a_frame_with_its_types_and_gaps(client):
    columns = {
        "dose": [0.1 + 0.2, None, 1e-300, 4.0] * 5,
        "count": [1, 2, None, 7] * 5,
        "ward": ["é", 'a,"b"', None, "é"] * 5,
        "code": ["10", "20", "30", None] * 5,
        "ill": [True, False] * 10,
    }
    from_pandas = pd.DataFrame(columns).astype({"count": "Int64", "code": "category"})
    from_polars = pl.DataFrame(columns).cast({"code": pl.Categorical})
    first, second = (client.upload(frame, "ill") for frame in (from_pandas, from_polars))
    assert first.sha256 == second.sha256
    assert [(each.kind, each.missing) for each in first.features] == [("numeric", 5)] * 2 + [("categorical", 5)] * 2
    job = client.wait(client.submit(first.id, criterion="knn", search="sfs", size=4))
    assert rows_of(client.data(job))[1] == ["0.30000000000000004", "1", "é", "10", "True"]
    days = pd.date_range("2030-01-01", periods=20, tz="UTC", name="day")
    dated = from_pandas.set_index(days).assign(stay=pd.to_timedelta([1, 2, 2, None] * 5, "h"), mixed=[1, "a"] * 10)
    read = client.upload(dated, "ill", row_order="day")
    assert (read.row_order, [each.kind for each in read.features[-2:]]) == ("day", ["date", "categorical"])
    with pytest.raises(TypeError, match="DataFrame"):
        client.upload(np.eye(3), 1)


def test_a_program_that_runs_twice_with_its_own_keys_creates_once(client, folder):
    tags, spec = {"program": "twice"}, {"criterion": "lda", "search": "sfs", "size": 1}

    def program():
        dataset = client.upload("wine.csv", "class", tags=tags, idempotency_key="table")
        job = client.submit(dataset.id, **spec, tags=tags, idempotency_key="job")
        batch = client.submit_batch(jobs=[spec | {"dataset": dataset.id}], tags=tags, idempotency_key="batch")
        return [dataset.id, batch.id, *batch.jobs, job.id]

    created = program()
    assert program() == created
    assert [each.id for each in (*client.datasets(tags), *client.batches(tags), *client.jobs(tags=tags))] == created
    assert [each.id for each in client.datasets()][-4:] == ["iris", "wine", "wdbc", "diabetes"]


def test_a_refusal_carries_the_status_and_the_cause(keyed_service):
    with Client(keyed_service.url) as stranger, pytest.raises(ServiceError, match="needs an API key") as refusal:
        stranger.submit("iris")
    assert refusal.value.status == 401
    with Client(keyed_service.url, KEYS["acme"]) as client, pytest.raises(ServiceError, match="size: ") as refusal:
        client.submit("iris", size=9)
    assert refusal.value.status == 422


def test_a_wait_outlasts_a_restart_of_the_api(keyed_service):
    with Client(keyed_service.url, KEYS["acme"], patience=300) as client, ThreadPoolExecutor() as threads:
        job = client.submit("wdbc", **ENDLESS)
        waiting = threads.submit(client.wait, job)
        kill([keyed_service.part("api")])
        client.cancel(job)
        assert waiting.result().state == "cancelled"
