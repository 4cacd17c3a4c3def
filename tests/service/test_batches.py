import csv
import io
import json

import pytest

from featsieve.data.bundled import load_bundled
from featsieve.planning.plan import plan
from featsieve.report.spreadsheets import csv_lines
from featsieve.wire.batches import plan_jobs, read_jobs
from tests.running import accepted, eventually
from tests.service.specs import ENDLESS, QUICK, answer, every_page, problem


def test_a_grid_runs_every_combination_in_order(client):
    grid = {"criterion": ["lda", "scatter"], "search": ["sfs", "sbs", "exhaustive"], "size": [2, 3], "seed": [0, 1]}
    reply = client.post("/v1/batches", json={"base": {"dataset": "wine"}, "grid": grid})
    assert (reply.status_code, reply.json()["state"]) == (202, "running")
    batch = client.get(reply.headers["location"], headers={"Prefer": "wait=60"}).json()
    assert batch["state"] == "finished"
    assert batch["counts"] == {"queued": 0, "running": 0, "succeeded": 24, "failed": 0, "cancelled": 0}
    rows = list(csv.DictReader(io.StringIO(client.get(f"{reply.headers['location']}/results.csv").text)))
    assert [row["id"] for row in rows] == batch["jobs"]
    assert [(row["size"], row["seed"]) for row in rows[:4]] == [("2", "0"), ("2", "1"), ("3", "0"), ("3", "1")]
    alone = client.run(**json.loads(rows[-1]["spec"]))
    assert answer(client.job(rows[-1]["id"])) == answer(alone)
    assert float(rows[-1]["score"]) == alone["result"]["score"]
    assert json.loads(rows[-1]["features"]) == alone["result"]["features"]


def test_a_batch_is_accepted_whole_or_not_at_all(bare):
    jobs = [QUICK, QUICK | {"size": 99}, {"dataset": "nope"}, "a word", QUICK | {"search": "sideways"}, QUICK]
    assert "jobs.1.size" in problem(bare.ann.post("/v1/batches", json={"jobs": jobs[:2]}), 422)
    problem(bare.ann.post("/v1/batches", json={"jobs": [QUICK, jobs[2]]}), 404)
    problem(bare.ann.post("/v1/batches", json={"jobs": jobs[1:5], "skip_invalid": True}), 422)
    assert every_page(bare.ann, "/v1/jobs") == every_page(bare.ann, "/v1/batches") == []
    batch = accepted(bare.ann.post("/v1/batches", json={"jobs": jobs, "skip_invalid": True}))
    assert len(batch["jobs"]) == 2
    assert [skipped["index"] for skipped in batch["skipped"]] == [1, 2, 3, 4]
    assert "size" in batch["skipped"][0]["detail"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "either"),
        ({"jobs": [QUICK], "grid": {"seed": [1]}}, "either"),
        ({"jobs": []}, "jobs"),
        ({"jobs": [{}] * 10_001}, "10000"),
        ({"base": QUICK, "grid": {"seed": []}}, "seed"),
        ({"base": QUICK, "grid": {"colour": [1]}}, "colour"),
        ({"base": QUICK, "grid": {field: list(range(1000)) for field in ("seed", "top", "size")}}, "1,000,000,000"),
        ({"base": QUICK | {"exclude": ["ash"] * 10**4}, "grid": {"seed": list(range(10**4))}}, "bytes"),
    ],
)
def test_a_malformed_batch_is_refused(client, body, named):
    assert named in problem(client.post("/v1/batches", json=body), 422)


def test_cancelling_a_batch_ends_its_running_and_waiting_jobs(client):
    batch = accepted(client.post("/v1/batches", json={"base": ENDLESS, "grid": {"seed": list(range(250))}}))
    eventually(lambda: client.job(batch["jobs"][0])["progress"]["best"])
    assert client.run(**QUICK)["state"] == "succeeded"
    cancelled = client.post(f"/v1/batches/{batch['id']}/cancel").json()
    assert (cancelled["state"], cancelled["counts"]["cancelled"]) == ("finished", 250)
    assert client.job(batch["jobs"][0])["result"]["guarantee"] == "truncated"
    assert client.job(batch["jobs"][-1])["started_at"] is None


def test_batches_are_listed_filtered_repeated_and_deleted(bare):
    def post(key):
        body = {"base": QUICK, "grid": {"seed": list(range(5)), "dataset": ["wine", "iris"]}}
        return accepted(bare.ann.post("/v1/batches", json=body, headers={"Idempotency-Key": key}))

    batches = [post(key) for key in "abc"]
    assert post("a") == batches[0]
    assert [batch["id"] for batch in every_page(bare.ann, "/v1/batches", limit=2)] == [b["id"] for b in batches[::-1]]
    on_iris = every_page(bare.ann, "/v1/jobs", batch=batches[1]["id"], dataset="iris", limit=2)
    assert [job["id"] for job in on_iris] == batches[1]["jobs"][::-2]
    for batch in batches:
        assert bare.ann.delete(f"/v1/batches/{batch['id']}").status_code == 204
    assert bare.redis.keys("*job*") == bare.redis.keys("*batch*") == bare.redis.keys("*idempotency*") == []


def test_a_grid_in_another_order_is_another_body(bare):
    def post(body):
        return bare.ann.post("/v1/batches", json=body, headers={"Idempotency-Key": "grid"})

    batch = accepted(post({"base": QUICK, "grid": {"seed": [0, 1], "top": [1, 2]}}))
    assert accepted(post({"grid": {"seed": [0, 1], "top": [1, 2]}, "base": dict(reversed(QUICK.items()))})) == batch
    assert batch["id"] in problem(post({"base": QUICK, "grid": {"top": [1, 2], "seed": [0, 1]}}), 422)


def test_a_spreadsheet_runs_no_cell():
    cells = ["=1+1", "+a", "-2+3", "@x", "\tx", " =1", "-1", "+1.5e3", "a=b", -1.5, None]
    [row] = csv.reader(io.StringIO(csv_lines([cells])))
    assert row == ["'=1+1", "'+a", "'-2+3", "'@x", "'\tx", "' =1", "-1", "+1.5e3", "a=b", "-1.5", ""]


def test_jobs_that_differ_only_in_their_seeds_and_labels_are_planned_once():
    info = load_bundled("wine").info
    shapes = [{}, {"criterion": "knn"}, {"criterion": "lda", "search": "genetic"}, {"size": 99}]
    bodies = [
        {"dataset": "wine", "seed": n, "ttl": n + 1, "tags": {"n": str(n)}} | own for n in range(3) for own in shapes
    ]
    requests = read_jobs(bodies, {})
    planned = []

    def planning(request):
        planned.append(request)
        return plan(request, info).spec

    specs, skipped = plan_jobs(requests, planning, skip_invalid=True)
    assert len(planned) == len(shapes)
    assert [each.index for each in skipped] == [3, 7, 11]
    assert specs == [plan(request, info).spec for request in requests if request.size != 99]
