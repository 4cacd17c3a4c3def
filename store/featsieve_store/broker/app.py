"""How featsieve uses Celery: its settings, and the one task that it sends."""

import logging
import os
import threading
from collections.abc import Iterable

import redis
from celery import Celery
from kombu import Queue
from kombu.exceptions import KombuError

from featsieve.stamp import ENGINE
from featsieve.types import Json
from featsieve_store.access.rights import CELERY_PREFIX

logger = logging.getLogger("featsieve.store")

TASK = "featsieve.run_slices"
# Celery prefers these to its settings. They are meant for some other application.
_OVERRIDES = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "CONFIG_MODULE", "LOADER")


def queue_of(engine: str) -> Queue:
    """Each engine has its own, so that a task reaches a worker that can read its job's checkpoints."""
    return Queue(f"engine.{engine}", no_declare=True)


def create_app(redis_url: str) -> Celery:
    """The settings that senders and workers share."""
    for name in _OVERRIDES:
        os.environ.pop(f"CELERY_{name}", None)
    app = Celery("featsieve", fixups=[], set_as_current=False)
    app.conf.update(
        broker_transport="featsieve_store.broker.transport:Transport",
        broker_url="redis",
        # The transport takes the URL from here, the one setting that Celery keeps out of logs and `inspect`.
        broker_password=redis_url,
        broker_transport_options={
            "global_keyprefix": CELERY_PREFIX,
            # Leases recover lost work, sooner than Celery's redelivery and without its duplicates.
            "ack_emulation": False,
            "priority_steps": [0],
            "health_check_interval": 5,
            "max_retries": 0,
        },
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        task_default_queue=queue_of(ENGINE).name,
        task_queues=[queue_of(ENGINE)],
    )
    return app


class TaskSender:
    """Sends one Celery task for each ticket that the store has issued."""

    def __init__(self, redis_url: str) -> None:
        self._app = create_app(redis_url)
        self._lock = threading.Lock()
        self._connection = self._app.connection_for_write()

    def send(self, tickets: Iterable[Json]) -> None:
        """A failure loses nothing: the ticket lapses, and a sweep issues another."""
        with self._lock:
            try:
                for ticket in tickets:
                    self._send(ticket)
            except (KombuError, redis.RedisError, OSError) as error:
                logger.warning("a task could not be sent, and will be sent again: %s", error)
                # After a switchover, this connection leads to a replica.
                self._connection.collect()
                self._connection = self._app.connection_for_write()

    def _send(self, ticket: Json) -> None:
        kind = ticket["work"].partition("_")[0]
        self._app.send_task(
            TASK,
            kwargs={kind: ticket["work"]},
            task_id=ticket["id"],
            queue=queue_of(ticket["engine"]),
            connection=self._connection,
            ignore_result=True,
            declare=[],
        )
