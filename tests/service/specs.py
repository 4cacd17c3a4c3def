"""Jobs of known character, and helpers that the service's tests share."""

import json

import numpy as np

from tests.running import eventually

QUICK = {"dataset": "wine", "criterion": "lda", "search": "sfs", "size": 3}
# Each of these two takes a few seconds: one as a single task, one as shards.
LONG = {"dataset": "wdbc", "criterion": "knn", "search": {"name": "random", "evaluations": 12_000}, "size": 8, "top": 3}
SHARDED = {"dataset": "wdbc", "criterion": "knn", "search": "exhaustive", "size": 5, "top": 5, "exclude": [*range(7)]}
ENDLESS = LONG | {"search": {"name": "random", "evaluations": 10**9}, "budget": {"seconds": 3600}}
ENDLESS_SHARDS = SHARDED | {"size": 12, "budget": {"seconds": 3600}}


def noise(rows=40, features=4, seed=0):
    random = np.random.default_rng(seed)
    return {"X": random.normal(size=(rows, features)).round(4).tolist(), "y": ["a", "b"] * (rows // 2)}


def answer(job):
    """A result, less what depends on the clock."""
    assert job["state"] == "succeeded", job["error"]
    return {field: value for field, value in job["result"].items() if field not in ("seconds", "history")}


def under_way(client, spec):
    """A job that has saved some progress."""
    job_id = client.submit(**spec)["id"]
    return eventually(lambda: (job := client.job(job_id))["progress"]["evaluations"] and job)


def problem(reply, status):
    """The detail of an RFC 9457 error."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def every_page(client, path, **parameters):
    items = []
    while True:
        page = client.get(path, params=parameters).json()
        items += page["items"]
        if page["next"] is None:
            return items
        parameters["cursor"] = page["next"]


def events(reply):
    """The server-sent events of a streamed reply, as (name, id, data)."""
    fields = {}
    for line in reply.iter_lines():
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "event" in fields:
            yield fields.pop("event"), int(fields["id"]), json.loads(fields["data"])


def log_entries(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{") and line.endswith("}")]


def cancel_everything(client):
    for state in ("queued", "running"):
        for job in every_page(client, "/v1/jobs", state=state):
            client.post(f"/v1/jobs/{job['id']}/cancel")
