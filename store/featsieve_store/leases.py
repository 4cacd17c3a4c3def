"""Tasks, from a worker's side: lease one, keep the lease alive, and save what came of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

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

    @property
    def is_root(self) -> bool:
        return "." not in self.task

    def continued(self, checkpoint: Json | None, children: Sequence[Json], outcome: Json | None, report: Json) -> Json:
        """What `exchange` saves where the job goes on."""
        saved = {
            "checkpoint": json.dumps(checkpoint),
            "children": [json.dumps(child) for child in children],
            "outcome": None if outcome is None else json.dumps(outcome),
            "report": json.dumps(report),
        }
        return {"token": self.token, "slice": saved}

    def ended(self, ending: Json) -> Json:
        """What `exchange` saves where the job is over."""
        return {"token": self.token, "ending": ending}


@dataclass(frozen=True)
class Heartbeat:
    leased: bool
    """Whether the worker may still save its slice."""
    deliveries: bool
    """Whether a webhook is due."""


class Leases:
    """The leases of one worker process, which holds at most one at a time."""

    def __init__(self, connection: Connection, worker: str) -> None:
        self._call = connection.call
        self._worker = worker

    def exchange(self, done: Json | None, token: int | None) -> tuple[bool, Lease | None]:
        """Saves `done`, and leases the next task under `token`. It is safe to repeat where the reply was lost."""
        reply = self._call("exchange", worker=self._worker, done=done, token=token)
        saved, claim = bool(reply.get("saved")), reply.get("claim")
        if token is None or claim is None:
            return saved, None
        checkpoint = json.loads(claim.get("checkpoint", "null"))
        outcomes = [json.loads(outcome) for outcome in claim["outcomes"]] or None
        return saved, Lease(token, claim["job"], claim["task"], checkpoint, outcomes, claim["unproven"])

    def beat(self, token: int | None) -> Heartbeat:
        return Heartbeat(**self._call("beat", worker=self._worker, token=token))

    def retire(self, crash: str | None = None) -> None:
        """Hands back the worker's task, if it has one. A `crash` counts against that task."""
        self._call("retire", worker=self._worker, cause=crash)
