"""The Celery worker: a parent that warms the kernels and then forks one process a core."""

import logging
import multiprocessing
import os
import secrets
import signal
import socket
import time
from contextlib import suppress
from typing import Any

import billiard.util
import redis
from celery import Celery, bootsteps, signals
from celery.worker.consumer import Consumer
from celery.worker.request import Request
from celery.worker.state import maybe_shutdown
from kombu import Queue

from featsieve.warmup import warm
from featsieve_store import broker
from featsieve_store.connection import Connection
from featsieve_store.errors import StorageFullError
from featsieve_store.leases import Leases
from featsieve_worker.allow_list import AllowList
from featsieve_worker.process import RECYCLE_STATUS, SHUTDOWN_GRACE_SECONDS, WorkerProcess

logger = logging.getLogger("featsieve.worker")


class Node:
    """What the parent and its pool share."""

    def __init__(self, redis_url: str, allowed: AllowList) -> None:
        self.name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._redis_url = redis_url
        self._allowed = allowed
        # Shared memory with no lock, which a killed process could leave held.
        self._stopping = multiprocessing.RawValue("b", False)
        self._process: WorkerProcess

    def start_process(self, **_: object) -> None:
        name = self._process_name(os.getpid())
        self._process = WorkerProcess(self._redis_url, name, self._allowed, lambda: bool(self._stopping.value))

    def take_turn(self) -> None:
        self._process.take_turn()

    def end_process(self, **_: object) -> None:
        self._process.retire()

    def stop(self, **_: object) -> None:
        self._stopping.value = True
        # Celery would wait without end for a Redis that has gone.
        signal.alarm(2 * SHUTDOWN_GRACE_SECONDS)

    def report_crash(self, pid: int, error: BaseException) -> None:
        """Frees a dead process's task at once and with the cause. Should this fail, its lease runs out."""
        how = str(error).removeprefix("Worker exited prematurely: ").partition(" Job:")[0]
        crash = None if how == f"exitcode {RECYCLE_STATUS}" else f"the worker's process ended with {how}"
        connection = Connection(self._redis_url)
        with connection.redis, suppress(redis.RedisError, StorageFullError):
            Leases(connection, self._process_name(pid)).retire(crash)

    def _process_name(self, pid: int) -> str:
        return f"{self.name}:{pid}"


class PromptReaper(bootsteps.StartStopStep):  # type: ignore[misc]
    """Celery settles a dead process's task, and frees its place, only every five seconds."""

    requires = ("celery.worker.components:Pool",)

    def register_with_event_loop(self, worker: Any, hub: Any) -> None:
        hub.call_repeatedly(0.25, worker.pool.maintain_pool)


class EagerConsumer(Consumer):  # type: ignore[misc]
    """Celery's own backs off to 30 seconds between attempts, and has no setting for that."""

    def ensure_connected(self, connection: Any) -> Any:
        def complain(error: Exception, _: float) -> None:
            logger.warning("cannot connect to Redis: %s", error)

        return connection.ensure_connection(complain, interval_start=0.5, interval_max=3, callback=maybe_shutdown)


def create_app(redis_url: str, node: Node) -> Celery:
    class TurnRequest(Request):  # type: ignore[misc]
        def on_failure(self, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False) -> None:
            if self.worker_pid:
                node.report_crash(self.worker_pid, getattr(exc_info.exception, "exc", exc_info.exception))
            super().on_failure(exc_info, send_failed_event, return_ok)

    app = Celery("featsieve")
    # Declaring a queue is a write, which a full Redis would refuse.
    app.conf.update(broker.celery_settings(redis_url), task_queues=[Queue(broker.QUEUE, no_declare=True)])
    app.steps["worker"].add(PromptReaper)

    def take_turn() -> None:
        node.take_turn()

    app.task(take_turn, name=broker.TURN_TASK, Request=TurnRequest)
    return app


def run_workers(redis_url: str, processes: int, webhook_allow: str) -> int:
    started = time.monotonic()
    warm()
    logger.info("kernels are warm", extra={"seconds": round(time.monotonic() - started, 1), "workers": processes})
    node = Node(redis_url, AllowList(webhook_allow))
    signals.setup_logging.connect(_keep_our_logging)
    signals.worker_process_init.connect(node.start_process)
    signals.worker_process_shutdown.connect(node.end_process)
    signals.worker_shutting_down.connect(node.stop)
    worker = create_app(redis_url, node).Worker(
        hostname=f"featsieve@{node.name}",
        pool="prefork",
        concurrency=processes,
        consumer_cls=EagerConsumer,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _keep_our_logging(**_: object) -> None:
    """Celery configures logging itself unless something listens for this signal."""
    billiard.util.get_logger().propagate = True
    # The pool logs a process's death. Celery's traceback of it says no more, and follows cancels too.
    logging.getLogger("celery.worker.request").addFilter(lambda record: "WorkerLostError" not in record.getMessage())
