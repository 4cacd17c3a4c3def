import pytest

from tests.running import Client, accepted
from tests.service.specs import QUICK, every_page, noise, problem


def test_every_call_under_v1_needs_a_key(bare):
    paths = bare.ann.get("/openapi.json").json()["paths"]
    calls = [(method, path) for path in paths if path.startswith("/v1") for method in paths[path]]
    for key in (None, "wrong", "ann", "key-"):
        with Client(bare.url, key) as stranger:
            for method, path in calls:
                reply = stranger.request(method, path)
                assert "API key" in problem(reply, 401)
                assert reply.headers["www-authenticate"] == "Bearer"
    with Client(bare.url) as stranger:
        assert all(stranger.get(path).is_success for path in ("/healthz", "/docs", "/openapi.json", "/metrics"))


def test_a_tenant_sees_only_its_own(bare):
    dataset = accepted(bare.ann.post("/v1/datasets", json=noise()))["id"]
    batch = accepted(bare.ann.post("/v1/batches", json={"jobs": [QUICK | {"dataset": dataset}]}))
    ids = {"dataset_id": dataset, "batch_id": batch["id"], "job_id": batch["jobs"][0]}
    for path, methods in bare.ann.get("/openapi.json").json()["paths"].items():
        for method in methods if "{" in path else ():
            problem(bare.bob.request(method, path.format(**ids)), 404)
    own = accepted(bare.bob.post("/v1/datasets", json=noise()))["id"]
    for spec in (QUICK | {"dataset": dataset}, QUICK | {"dataset": own, "validation": {"dataset": dataset}}):
        problem(bare.bob.post("/v1/jobs", json=spec), 404)
        problem(bare.bob.post("/v1/estimates", json=spec), 404)
        problem(bare.bob.post("/v1/batches", json={"jobs": [spec]}), 404)
    for filters in ({}, {"dataset": dataset}, {"batch": batch["id"]}):
        assert every_page(bare.bob, "/v1/jobs", **filters) == []
    assert every_page(bare.bob, "/v1/batches") == []
    assert dataset not in bare.bob.get("/v1/datasets").text
    assert bare.bob.get("/v1/webhook-secret").json() != bare.ann.get("/v1/webhook-secret").json()
    with Client(bare.url, "key-a2") as ann_again:
        assert ann_again.job(ids["job_id"])["state"] == "queued"


def test_keys_and_tenants_stay_out_of_logs_and_metrics(bare):
    bare.ann.submit(**QUICK)
    assert "key-a" not in (bare.folder / "api.log").read_text()
    assert '"ann"' not in bare.ann.get("/metrics").text


def test_the_quota_of_jobs_is_each_tenants_own_and_frees_up(bare):
    batch = accepted(bare.ann.post("/v1/batches", json={"jobs": [QUICK] * 59}))
    problem(bare.ann.post("/v1/batches", json={"jobs": [QUICK] * 2}), 429)
    bare.ann.submit(**QUICK)
    assert "quota of 60" in problem(bare.ann.post("/v1/jobs", json=QUICK), 429)
    bare.bob.submit(**QUICK)
    bare.ann.post(f"/v1/jobs/{batch['jobs'][-1]}/cancel")
    bare.ann.submit(**QUICK)


def test_the_quota_of_storage_is_each_tenants_own_and_frees_up(bare):
    table = noise(rows=4000, features=20)
    first = accepted(bare.ann.post("/v1/datasets", json=table))
    assert "quota" in problem(bare.ann.post("/v1/datasets", json=table), 507)
    assert len(bare.redis.keys("*cells*")) == 1
    accepted(bare.bob.post("/v1/datasets", json=table))
    bare.ann.delete(f"/v1/datasets/{first['id']}")
    accepted(bare.ann.post("/v1/datasets", json=table))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example"},
        {"Host": "127.0.0.1.example:8000"},
        {"Host": "rebound.example@localhost"},
        {"Host": "[::1"},
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_keys_a_web_page_cannot_drive_the_service(client, headers):
    assert next(iter(headers)) in problem(client.post("/v1/jobs", json=QUICK, headers=headers), 403)
    problem(client.get("/v1/datasets", headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:9", "[::1]:8000"])
def test_without_keys_its_own_pages_can(client, host):
    assert client.get("/v1/datasets", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_with_keys_any_host_name_will_do(bare):
    assert bare.ann.get("/v1/datasets", headers={"Host": "featsieve.example"}).status_code == 200
