from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, islice

import numpy as np
import pytest
from sklearn.datasets import load_wine

import featsieve
from tests.running import eventually
from tests.service.specs import ENDLESS, ENDLESS_SHARDS, QUICK, answer, events, every_page, noise, problem, under_way

WAIT = {"Prefer": "wait=60"}


def scatter(X, y):
    within = sum(np.cov(X[y == label].T, bias=True) * np.mean(y == label) for label in set(y))
    return np.trace(np.linalg.solve(within, np.cov(X.T, bias=True) - within))


def test_an_uploaded_table_comes_back_as_its_best_subset(client):
    X, y = load_wine(return_X_y=True)
    dataset = client.post("/v1/datasets", json={"X": X.tolist(), "y": y.tolist()}).json()
    job = client.run(dataset=dataset["id"], criterion="scatter", search="exhaustive", size=3)
    best = max(combinations(range(13), 3), key=lambda subset: scatter(X[:, subset], y))
    assert job["result"]["indices"] == list(best)
    assert job["result"]["score"] == pytest.approx(scatter(X[:, best], y))
    assert job["result"]["guarantee"] == "optimal"
    assert job["progress"]["fraction"] == 1
    assert job["progress"]["best"]["indices"] == list(best)
    assert (job["dataset_sha256"], job["version"]) == (dataset["sha256"], featsieve.__version__)
    assert job["created_at"] and job["started_at"] and job["finished_at"]


def test_a_job_is_accepted_with_its_location(client):
    reply = client.post("/v1/jobs", json=QUICK)
    assert (reply.status_code, reply.json()["state"]) == (202, "queued")
    assert client.get(reply.headers["location"], headers=WAIT).json()["state"] == "succeeded"


def test_waiting_answers_201_if_the_job_ends_and_202_if_not(client):
    assert client.post("/v1/jobs", json=QUICK, headers=WAIT).status_code == 201
    lines = [("Prefer", "handling=lenient"), ("Prefer", "wait=60")]
    assert client.post("/v1/jobs", json=QUICK, headers=lines).status_code == 201
    reply = client.post("/v1/jobs", json=ENDLESS, headers={"Prefer": "respond-async, wait=1"})
    assert (reply.status_code, reply.json()["result"]) == (202, None)


@pytest.mark.parametrize("spec", [QUICK, {"dataset": "iris"}, QUICK | {"search": "genetic", "seed": 7}])
def test_a_jobs_spec_repeats_it(client, spec):
    first = client.run(**spec)
    second = client.run(**first["spec"])
    assert second["spec"] == first["spec"]
    assert answer(second) == answer(first)


def test_validation_runs_on_folds_and_on_a_test_set(client):
    train, test = (client.post("/v1/datasets", json=noise(seed=seed)).json()["id"] for seed in (1, 2))
    spec = QUICK | {"dataset": train, "size": 2}
    assert len(client.run(**spec, validation={"folds": 4})["result"]["validation"]["folds"]) == 4
    assert np.sum(client.run(**spec, validation={"dataset": test})["result"]["validation"]["confusion"]) == 40


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"size": 99}, ["size", "13"]),
        ({"search": "sideways"}, ["search", "sfs"]),
        ({"criterion": {"name": "knn", "neighbors": 0}}, ["criterion", "neighbors"]),
        ({"include": ["no such column"]}, ["include", "no such column"]),
        ({"colour": "red"}, ["colour", "no such field"]),
        ({"webhook": {"url": "file:///x"}}, ["webhook.url", "http"]),
        ({"ttl": 0}, ["ttl"]),
    ],
)
def test_an_impossible_spec_is_refused_by_field(client, change, named):
    detail = problem(client.post("/v1/jobs", json=QUICK | change), 422)
    assert all(word in detail for word in named), detail


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b'{"dataset": "\\ud800"}', b'{"seed": NaN}', b"[" * 10**5])
def test_a_body_that_is_no_job_is_refused(client, body):
    problem(client.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"}), 422)


def test_other_mistakes_are_problems_too(client):
    assert "application/json" in problem(client.post("/v1/jobs", data={"dataset": "wine"}), 415)
    assert "limit" in problem(client.post("/v1/jobs", json={"dataset": "w" * 2**24}), 413)
    assert "nope" in problem(client.post("/v1/jobs", json={"dataset": "nope"}), 404)
    assert "state" in problem(client.get("/v1/jobs", params={"state": "asleep"}), 422)
    assert "/docs" in problem(client.get("/v2"), 404)
    assert "PUT" in problem(client.put("/v1/jobs"), 405)


@pytest.mark.parametrize("job_id", ["job_0", "*", "a:b", "%00", "%25s", "é" * 100])
def test_an_unknown_id_is_404(client, job_id):
    for method, tail in (("GET", ""), ("GET", "/events"), ("POST", "/cancel"), ("DELETE", "")):
        problem(client.request(method, f"/v1/jobs/{job_id}{tail}"), 404)


@pytest.mark.parametrize("spec", [ENDLESS, ENDLESS_SHARDS])
def test_a_cancelled_job_keeps_its_best_so_far(client, spec):
    running = under_way(client, spec)
    cancelled = client.post(f"/v1/jobs/{running['id']}/cancel").json()
    assert (cancelled["state"], cancelled["result"]["guarantee"]) == ("cancelled", "truncated")
    assert cancelled["result"]["score"] >= running["progress"]["best"]["score"]
    eventually(lambda: client.metric("featsieve_workers_busy") == 0)
    assert client.post(f"/v1/jobs/{running['id']}/cancel").json() == client.job(running["id"]) == cancelled


def test_cancelling_leaves_a_finished_job_alone(client):
    job = client.run(**QUICK)
    assert client.post(f"/v1/jobs/{job['id']}/cancel").json() == job


def test_deleting_stops_a_job_and_ends_its_stream(client):
    path = f"/v1/jobs/{under_way(client, ENDLESS)['id']}"
    with client.stream("GET", f"{path}/events") as stream:
        assert client.delete(path).status_code == 204
        assert "done" not in [name for name, _, _ in events(stream)]
    problem(client.get(path), 404)
    eventually(lambda: client.metric("featsieve_workers_busy") == 0)


def test_events_show_progress_resume_and_end_with_the_job(client):
    path = f"/v1/jobs/{under_way(client, ENDLESS_SHARDS)['id']}"
    with client.stream("GET", f"{path}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        names, ids, reports = zip(*islice(events(stream), 4), strict=True)
    assert set(names) == {"progress"}
    assert list(ids) == sorted(set(ids))
    assert 0 < reports[0]["evaluations"] < reports[-1]["evaluations"]
    with client.stream("GET", f"{path}/events", headers={"Last-Event-ID": str(ids[-1])}) as stream:
        cancelled = client.post(f"{path}/cancel").json()
        *later, done = events(stream)
    assert all(name == "progress" and number > ids[-1] for name, number, _ in later)
    assert (done[0], done[2]) == ("done", cancelled)
    with client.stream("GET", f"{path}/events", headers={"Last-Event-ID": str(later[-1][1])}) as stream:
        assert list(events(stream)) == [done]
    assert client.get(f"{path}/events", headers={"Last-Event-ID": str(done[1])}).status_code == 204


def test_a_browsers_event_source_stops_after_done(client, chromium):
    path = f"/v1/jobs/{client.run(**QUICK)['id']}/events"
    count_until_closed = """path => new Promise(resolve => {
        let count = 0;
        const source = new EventSource(path);
        source.addEventListener("done", () => ++count > 1 && resolve(count));
        source.onerror = () => source.readyState === EventSource.CLOSED && resolve(count);
    })"""
    with chromium.new_page() as page:
        page.goto(str(client.base_url.join("/healthz")))
        assert page.evaluate(count_until_closed, path) == 1


def test_jobs_are_listed_newest_first_by_filter_and_page(client):
    dataset = client.post("/v1/datasets", json=noise()).json()["id"]
    ended = [client.run(**QUICK | {"dataset": dataset})["id"] for _ in range(5)]
    running = under_way(client, ENDLESS)["id"]

    def listed(**filters):
        return [job["id"] for job in every_page(client, "/v1/jobs", limit=2, **filters)]

    assert listed(dataset=dataset) == listed(dataset=dataset, state="succeeded") == ended[::-1]
    assert listed(state="running") == [running]
    assert listed(dataset=dataset, state="running") == listed(dataset="*") == []


def test_an_idempotency_key_makes_one_job(client):
    def post(spec):
        return client.post("/v1/jobs", json=spec, headers=WAIT | {"Idempotency-Key": "one job"})

    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(post, [QUICK, dict(reversed(QUICK.items()))] * 4))
    assert {reply.status_code for reply in replies} == {201}
    [job_id] = {reply.json()["id"] for reply in replies}
    assert job_id in problem(post(QUICK | {"size": 2}), 422)


def test_a_job_expires_only_if_asked_to(client):
    kept, brief = client.run(**QUICK), client.submit(**QUICK, ttl=1)
    eventually(lambda: client.get(f"/v1/jobs/{brief['id']}").status_code == 404)
    assert client.job(kept["id"]) == kept


def test_an_estimate_queues_nothing_even_where_the_job_would_be_refused(client):
    newest = client.get("/v1/jobs", params={"limit": 1}).json()
    spec = {"dataset": "wdbc", "criterion": "random_forest", "search": "exhaustive", "size": 15}
    estimate = client.post("/v1/estimates", json=spec).json()
    assert estimate["evaluations"] == 155_117_520
    assert estimate["seconds"] > 86400
    problem(client.post("/v1/jobs", json=spec), 422)
    assert client.get("/v1/jobs", params={"limit": 1}).json() == newest
