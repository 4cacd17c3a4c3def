"""Webhooks that are due, from the sender's side."""

import base64
import json
import secrets
from dataclasses import dataclass
from typing import Literal

from featsieve_store.connection import Connection
from featsieve_store.records import batch_of, job_of


@dataclass(frozen=True)
class DueWebhook:
    """All that it takes to deliver one."""

    kind: Literal["job", "batch"]
    id: str
    url: str
    secret: str
    body: str
    attempts: int


def fresh_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def claim_delivery(connection: Connection) -> DueWebhook | None:
    """The webhook that has been due for longest. It comes due again unless it is settled."""
    due = connection.call("claim_delivery", fresh_secret=fresh_secret())
    if not due:
        return None
    kind = due["kind"]
    record = due["record"]
    data = (job_of(record) if kind == "job" else batch_of(record)).model_dump(mode="json")
    body = json.dumps({"type": f"{kind}.{data['state']}", "timestamp": data["finished_at"], "data": data})
    return DueWebhook(kind, record["id"], record["webhook_url"], due["secret"], body, int(record["webhook_attempts"]))


def settle_delivery(connection: Connection, due: DueWebhook, error: str | None, retry_seconds: int | None) -> None:
    """Records an attempt: a success without `error`, and the last one without `retry_seconds`."""
    connection.call("settle_delivery", kind=due.kind, id=due.id, error=error, retry_seconds=retry_seconds)
