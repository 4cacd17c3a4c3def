"""Tasks, from a worker's side: lease one, keep the lease alive, and save what came of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from featsieve.stamp import ENGINE
from featsieve.types import Json
from featsieve_store.connection import Connection


@dataclass(frozen=True)
class Lease:
    """A worker's right to run one slice of a task, with all that the slice starts from."""

    token: int
    job: Json
    task: str
    checkpoint: Json | None
    outcomes: list[Json] | None
    unproven: bool
    """Whether the task has yet to save a slice, since its start or since it last lost a worker."""
    given_up: str | None
    """Why the task is not to be run again, once it has lost too many workers."""
    turn_bytes: int
    """What the job would write if every worker that can be at it saved a slice like this task's last."""

    @property
    def is_root(self) -> bool:
        return "." not in self.task

    def continued(
        self, checkpoint: Json | None, children: Sequence[Json], outcome: Json | None, report: Json, at_once: int = 1000
    ) -> Json:
        """What `exchange` saves where the job goes on. `at_once` is the same at each of a job's forks."""
        saved = {
            "checkpoint": json.dumps(checkpoint),
            "children": [json.dumps(child) for child in children],
            "outcome": None if outcome is None else json.dumps(outcome),
            "report": json.dumps(report),
            "at_once": at_once,
        }
        return {"token": self.token, "slice": saved}

    def failed(self, cause: str) -> Json:
        """What `exchange` saves where a task other than the root has failed. Its parent decides what that means."""
        return {"token": self.token, "slice": {"outcome": json.dumps({"error": cause})}}

    def ended(self, ending: Json) -> Json:
        """What `exchange` saves where the job is over."""
        return {"token": self.token, "ending": ending}


@dataclass(frozen=True)
class Heartbeat:
    """The store's answer to a sign of life."""

    ready: bool
    """Whether the worker counts as able to take a job."""
    leased: bool
    """Whether the worker may still save its slice."""
    deliveries: bool
    """Whether a webhook is due."""
    storage: str | None = None
    """The id of the storage that the API writes to, unless that is Redis."""


class Leases:
    """The leases of one worker process, which holds at most one at a time."""

    def __init__(self, connection: Connection, pool: str, pid: int = 0, engine: str = ENGINE) -> None:
        self._call_as_worker = partial(connection.call, pool=pool, worker=f"{pool}:{pid}", engine=engine)
        self.storage: str | None = None
        """The id of the storage that the worker reaches. It is given no job whose cells lie in another."""

    def exchange(
        self,
        done: Json | None,
        token: int | None,
        work: str | None = None,
        ticket: str | None = None,
        out_of_turn: bool = False,
    ) -> tuple[bool, Lease | None]:
        """Saves `done`, and leases the next task under `token`. It is safe to repeat where the reply was lost.

        With `work`, the id of a lone job or a batch, it leases only a task of that, and unless `out_of_turn` only if
        that is next in the fair queue. `ticket` is the one that the Celery task was sent for.
        """
        reply = self._call("exchange", done=done, token=token, work=work, ticket=ticket, out_of_turn=out_of_turn)
        saved = bool(reply.get("saved"))
        if token is None or "claim" not in reply:
            return saved, None
        return saved, _lease_of(token, reply["claim"])

    def beat(self, token: int | None) -> Heartbeat:
        """Shows that the worker is alive, and renews its lease under `token`."""
        return Heartbeat(**self._call("beat", token=token))

    def retire(self, crash: str | None = None) -> None:
        """Hands back the worker's task, if it has one. A `crash` counts against that task."""
        self._call("retire", cause=crash)

    def announce_pool(self) -> None:
        """Says that the pool is taking tasks from Celery. For a few seconds, its processes then count as workers."""
        self._call("announce_pool")

    def _call(self, function: str, **arguments: object) -> Any:
        return self._call_as_worker(function, storage=self.storage, **arguments)


def _lease_of(token: int, claim: Json) -> Lease:
    checkpoint = claim.get("checkpoint", "null")
    writers = 1
    if "." in claim["task"]:
        writers = max(1, min(claim["workers"], int(claim["job"].get("at_once", 1))))
    return Lease(
        token=token,
        job=claim["job"],
        task=claim["task"],
        checkpoint=json.loads(checkpoint),
        outcomes=[json.loads(outcome) for outcome in claim["outcomes"]] or None,
        unproven=claim["unproven"],
        given_up=claim.get("given_up"),
        turn_bytes=writers * (len(checkpoint) + claim["report_bytes"]),
    )
