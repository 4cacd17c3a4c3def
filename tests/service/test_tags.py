import csv
import io
import json

import pytest

from tests.running import accepted
from tests.service.specs import QUICK, every_page, noise, problem
from tests.service.test_datasets import upload

CREATE = {
    "jobs": lambda client, tags: client.post("/v1/jobs", json=QUICK | {"tags": tags}),
    "batches": lambda client, tags: client.post("/v1/batches", json={"jobs": [QUICK], "tags": tags}),
    "datasets": lambda client, tags: upload(client, tags=json.dumps(tags)),
}


def listed(client, kind, *tags, **filters):
    return [each["id"] for each in every_page(client, f"/v1/{kind}", tag=tags, limit=1, **filters)]


@pytest.mark.parametrize("kind", CREATE)
def test_a_list_has_only_what_has_every_tag_asked_for(bare, kind):
    awkward = 'a:b *"%s\x00 é😀'
    given = [{"run": "nightly"}, {"run": "nightly", "é *": awkward}, {"run": ""}, {}]
    made = [accepted(CREATE[kind](bare.ann, tags)) for tags in given]
    assert [bare.ann.get(f"/v1/{kind}/{each['id']}").json()["tags"] for each in made] == given
    ids = [each["id"] for each in made]
    assert listed(bare.ann, kind, "run:nightly") == [ids[1], ids[0]]
    assert listed(bare.ann, kind, "run:nightly", f"é *:{awkward}") == [ids[1]]
    assert listed(bare.ann, kind, "run:") == [ids[2]]
    assert listed(bare.ann, kind, "run:*") == listed(bare.bob, kind, "run:nightly") == []
    for each in ids:
        bare.ann.delete(f"/v1/{kind}/{each}")
    assert bare.redis.keys("*tagged*") == []
    assert bare.redis.hget("featsieve:usage:ann", "bytes") == b"0"


@pytest.mark.parametrize("kind", CREATE)
def test_bad_tags_are_refused(bare, kind):
    for tags in ({"a:b": "c"}, {"": "c"}, {"a": 1}, {"a": "b" * 256}, ["a"], {str(key): "" for key in range(21)}):
        assert "tags" in problem(CREATE[kind](bare.ann, tags), 422)


@pytest.mark.parametrize("kind", CREATE)
def test_a_filter_that_is_not_understood_lists_nothing(bare, kind):
    assert "key:value" in problem(bare.ann.get(f"/v1/{kind}?tag=nightly"), 422)
    assert "tags: there is no such query parameter; this call takes tag, " in problem(
        bare.ann.get(f"/v1/{kind}?tags=run:nightly"), 422
    )
    assert "once" in problem(bare.ann.get(f"/v1/{kind}?limit=1&limit=2"), 422)
    created = accepted(CREATE[kind](bare.ann, {}))
    assert "dry_run" in problem(bare.ann.delete(f"/v1/{kind}/{created['id']}?dry_run=1"), 422)


def test_a_batch_hands_its_tags_to_its_jobs_and_results_show_them_with_the_datasets_name(bare):
    dataset = accepted(bare.ann.post("/v1/datasets", json=noise() | {"name": "=sales", "tags": {"from": "json"}}))
    assert dataset["tags"] == {"from": "json"}
    jobs = [QUICK | {"dataset": dataset["id"], "tags": {"arm": "b"}}, QUICK]
    batch = accepted(bare.ann.post("/v1/batches", json={"jobs": jobs, "tags": {"run": "7", "arm": "a"}}))
    rows = csv.DictReader(io.StringIO(bare.ann.get(f"/v1/batches/{batch['id']}/results.csv").text))
    assert [(row["dataset_name"], json.loads(row["tags"])) for row in rows] == [
        ("'=sales", {"run": "7", "arm": "b"}),
        ("wine", {"run": "7", "arm": "a"}),
    ]
    assert listed(bare.ann, "jobs", "run:7", dataset="wine", state="queued") == batch["jobs"][1:]
    assert listed(bare.ann, "jobs", "run:7", state="running") == []
