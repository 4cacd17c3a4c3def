"""Tasks, from a worker's side: lease one, keep the lease alive, and save what came of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from featsieve.stamp import ENGINE
from featsieve.types import Json
from featsieve_store.connection import Connection


@dataclass(frozen=True)
class Lease:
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
    ready: bool
    """Whether the worker counts as able to take a job."""
    leased: bool
    """Whether the worker may still save its slice."""
    deliveries: bool
    """Whether a webhook is due."""


class Leases:
    """The leases of one worker process, which holds at most one at a time."""

    def __init__(self, connection: Connection, pool: str, pid: int = 0, engine: str = ENGINE) -> None:
        self._call = partial(connection.call, pool=pool, worker=f"{pool}:{pid}", engine=engine)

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
        saved, claim = bool(reply.get("saved")), reply.get("claim")
        if token is None or claim is None:
            return saved, None
        checkpoint = claim.get("checkpoint", "null")
        outcomes = [json.loads(outcome) for outcome in claim["outcomes"]] or None
        job, task, given_up = claim["job"], claim["task"], claim.get("given_up")
        writers = max(min(claim["workers"], int(job.get("at_once", 1))), 1) if "." in task else 1
        turn_bytes = writers * (len(checkpoint) + claim["report_bytes"])
        return saved, Lease(token, job, task, json.loads(checkpoint), outcomes, claim["unproven"], given_up, turn_bytes)

    def beat(self, token: int | None) -> Heartbeat:
        return Heartbeat(**self._call("beat", token=token))

    def retire(self, crash: str | None = None) -> None:
        """Hands back the worker's task, if it has one. A `crash` counts against that task."""
        self._call("retire", cause=crash)

    def announce_pool(self) -> None:
        """Says that the pool is taking tasks from Celery. For a few seconds, its processes then count as workers."""
        self._call("announce_pool")
