"""The one way from what an earlier release stored to what this one reads. Nothing is rewritten in the store.

A new field with a default needs no migration, since readers pass over the fields that they do not know. Any other
change to a stored form adds a step here, which raises that kind's format by one. Checkpoints are never migrated: see
`stamp.py`.
"""

import json
from collections.abc import Callable
from typing import Literal

from featsieve.migrations.sentences import with_findings
from featsieve.types import Json

Kind = Literal["table", "dataset", "job", "batch"]


class FormatError(Exception):
    """A later release stored something that this one cannot read."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what

    def __str__(self) -> str:
        return f"A later version of featsieve stored {self.what}. Upgrade every API and worker."


def _list_the_arrays(head: Json) -> Json:
    rows = head["info"]["rows"]
    arrays = [
        {"role": "values", "type": "<f8", "shape": [len(head["info"]["features"]), rows]},
        {"role": "labels", "type": "<i8", "shape": [rows]},
    ]
    if head["grouped"]:
        arrays.append({"role": "groups", "type": "<i8", "shape": [rows]})
    return head | {"arrays": arrays}


def _add_tags(record: Json) -> Json:
    return record | {"tags": "{}"}


def _tag_and_let_copies_part(job: Json) -> Json:
    """The folds of format 1 knew nothing of copied rows."""
    job = _add_tags(job)
    if "spec" not in job:
        return job
    spec = json.loads(job["spec"])
    if "cv" in spec["criterion"]:
        spec["criterion"]["cv"]["keep_copies_together"] = False
    return job | {"spec": json.dumps(spec)}


def _type_the_tables_warnings(head: Json) -> Json:
    return head | {"info": with_findings(head["info"])}


def _type_the_results_warnings(job: Json) -> Json:
    if "result" not in job:
        return job
    return job | {"result": json.dumps(with_findings(json.loads(job["result"])))}


def _place_in_redis(dataset: Json) -> Json:
    return dataset | {"storage": "redis"}


# The first step of each kind goes from format 1 to format 2.
_STEPS: dict[Kind, list[Callable[[Json], Json]]] = {
    "table": [_list_the_arrays, _type_the_tables_warnings],
    "dataset": [_add_tags, _place_in_redis],
    "job": [_tag_and_let_copies_part, _type_the_results_warnings],
    "batch": [_add_tags],
}


def current_format(kind: Kind) -> int:
    """The format in which this release stores things of that kind."""
    return len(_STEPS[kind]) + 1


def migrated(kind: Kind, stored: Json, stored_format: int) -> Json:
    """`stored` is a table's head, or the Redis hash of a dataset, job or batch."""
    if stored_format > current_format(kind):
        raise FormatError(stored.get("id", f"this {kind}"))
    for step in _STEPS[kind][stored_format - 1 :]:
        stored = step(stored)
    return stored
