import gzip
import socket

import httpx
import pytest

from featsieve_store.connection import key
from tests.running import eventually, running_service
from tests.service.specs import QUICK, every_page, noise, problem

TABLE = "width,height,spare,kind\n" + "".join(f"{i % 7}.5,{i % 5}.25,{i % 3},{'ab'[i % 2]}\n" for i in range(20))


def upload(client, content=TABLE, filename="shapes.csv", headers=None, **fields):
    data = {"target": "kind"} | fields
    return client.post("/v1/datasets", files={"file": (filename, content)}, data=data, headers=headers)


def test_an_upload_says_how_it_was_read(client):
    reply = upload(client, ignore=["spare", "height"], row_group="", ttl="")
    dataset = reply.json()
    assert reply.status_code == 201
    assert (dataset["name"], dataset["rows"], dataset["target"]) == ("shapes.csv", 20, "kind")
    assert [feature["name"] for feature in dataset["features"]] == ["width"]
    assert dataset["classes"] == [{"label": "a", "count": 10}, {"label": "b", "count": 10}]
    assert client.get(reply.headers["location"]).json() == dataset
    assert client.delete(reply.headers["location"]).status_code == 204
    problem(client.get(reply.headers["location"]), 404)
    problem(client.post("/v1/jobs", json={"dataset": dataset["id"]}), 404)


def test_names_stay_text(client):
    name = 'größe "%s" \\ ]] <b> \u2028 😀'
    dataset = client.post("/v1/datasets", json=noise() | {"name": name, "features": [name, "=1+1", "a,b", "*"]}).json()
    assert every_page(client, "/v1/datasets")[0]["name"] == name
    assert client.run(**QUICK | {"dataset": dataset["id"], "size": 4})["result"]["features"] == [
        name,
        "=1+1",
        "a,b",
        "*",
    ]


def test_a_table_of_several_parts_arrives_whole(client):
    table = noise(rows=30_000, features=40)
    for row, label in zip(table["X"], table["y"], strict=True):
        row[-1] += label == "a"
    dataset = client.post("/v1/datasets", json=table).json()
    assert client.run(dataset=dataset["id"], criterion="scatter", search="sfs", size=1)["result"]["indices"] == [39]


def test_built_in_datasets_follow_the_uploads_and_stay(bare):
    uploads = [upload(bare.ann).json()["id"] for _ in range(3)]
    for limit in (1, 2, 3, 50):
        listed = [dataset["id"] for dataset in every_page(bare.ann, "/v1/datasets", limit=limit)]
        assert listed == [*uploads[::-1], "iris", "wine", "wdbc", "diabetes"]
    assert "built in" in problem(bare.ann.delete("/v1/datasets/iris"), 409)


@pytest.mark.parametrize(
    ("sent", "status", "named"),
    [
        ({"files": {"file": ("t.csv", TABLE)}}, 422, "target"),
        ({"files": {"file": ("t.csv", TABLE)}, "data": {"target": "sort"}}, 422, "kind"),
        ({"files": {"file": ("t.csv", TABLE)}, "data": {"target": "kind", "colour": "red"}}, 422, "colour"),
        ({"files": {"file": ("t.csv", TABLE)}, "data": {"target": "kind", "ttl": "soon"}}, 422, "ttl"),
        ({"files": {"file": ("t.csv", TABLE)}, "data": {"target": ["kind", "spare"]}}, 422, "target"),
        ({"files": {"file": ("t.csv", "")}, "data": {"target": "kind"}}, 422, "empty"),
        ({"files": {"table": ("t.csv", TABLE)}}, 422, "file=@"),
        ({"files": {"file": (None, "t.csv")}}, 422, "file=@"),
        ({"content": "x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"content": TABLE, "headers": {"Content-Type": "text/csv"}}, 415, "multipart"),
        ({"json": noise() | {"colour": "red"}}, 422, "colour"),
        ({"json": noise() | {"ttl": -1}}, 422, "ttl"),
        ({"json": noise(rows=6000, features=1)}, 413, "rows"),
        ({"files": {"file": ("t.csv", TABLE * 10**4)}, "data": {"target": "kind"}}, 413, "bytes"),
        ({"files": {"file": ("t.csv.gz", gzip.compress(TABLE.encode() * 10**5))}}, 413, "bytes"),
    ],
)
def test_a_refused_upload_names_the_cause_and_stores_nothing(bare, sent, status, named):
    assert named in problem(bare.ann.post("/v1/datasets", **sent), status)
    assert bare.redis.keys("*dataset_*") == []


def test_too_much_is_refused_with_or_without_a_declared_length(bare):
    headers = {"Content-Type": "application/json"}
    problem(bare.ann.post("/v1/datasets", content=(b" " * 2**16 for _ in range(40)), headers=headers), 413)
    url = httpx.URL(bare.url)
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        head = "Host: localhost\r\nAuthorization: Bearer key-a\r\nContent-Type: application/json"
        connection.sendall(f"POST /v1/datasets HTTP/1.1\r\n{head}\r\nContent-Length: {10**12}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_full_redis_is_507_and_can_be_emptied(bare):
    dataset, job = upload(bare.ann).json(), bare.ann.submit(**QUICK)
    stored = set(bare.redis.keys("*dataset_*"))
    bare.redis.config_set("maxmemory", bare.redis.info("memory")["used_memory"] + 100_000)
    assert "memory" in problem(bare.ann.post("/v1/datasets", json=noise(rows=4000, features=25)), 507)
    assert set(bare.redis.keys("*dataset_*")) == stored
    bare.redis.config_set("maxmemory", 1)
    problem(bare.ann.post("/v1/jobs", json=QUICK), 507)
    assert [listed["id"] for listed in every_page(bare.ann, "/v1/jobs")] == [job["id"]]
    assert bare.ann.post(f"/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"
    assert bare.ann.delete(f"/v1/datasets/{dataset['id']}").status_code == 204


def test_a_dataset_in_use_is_neither_deleted_nor_expired(bare):
    train, test = upload(bare.ann).json()["id"], upload(bare.ann).json()["id"]
    job = bare.ann.submit(**QUICK | {"dataset": train, "validation": {"dataset": test}})
    for dataset in (train, test):
        assert job["id"] in problem(bare.ann.delete(f"/v1/datasets/{dataset}"), 409)
    brief = upload(bare.ann, ttl="3600").json()["id"]
    user = bare.ann.submit(**QUICK | {"dataset": brief})
    assert bare.redis.zadd(key("expiring"), {f"dataset {brief}": 0}, xx=True, ch=True) == 1
    later = upload(bare.ann, ttl="1").headers["location"]
    eventually(lambda: bare.ann.get(later).status_code == 404)
    assert bare.ann.get(f"/v1/datasets/{brief}").status_code == 200
    for each in (job, user):
        bare.ann.post(f"/v1/jobs/{each['id']}/cancel")
    assert bare.ann.delete(f"/v1/datasets/{test}").status_code == 204
    eventually(lambda: bare.ann.get(f"/v1/datasets/{brief}").status_code == 404)


def test_an_idempotency_key_makes_one_dataset(bare):
    once = {"Idempotency-Key": "upload"}
    first = upload(bare.ann, headers=once).json()
    assert upload(bare.ann, headers=once).json() == first
    problem(upload(bare.ann, headers=once, ignore="spare"), 422)
    problem(upload(bare.ann, TABLE + "1,2,3,a\n", headers=once), 422)
    assert upload(bare.bob, headers=once).json()["id"] != first["id"]


def test_reading_is_stopped_at_the_time_limit():
    with running_service(workers=1, max_read_seconds=0.001) as service:
        assert "MAX_READ_SECONDS" in problem(upload(service.client, TABLE * 1000), 413)
        assert service.client.run(**QUICK)["state"] == "succeeded"
