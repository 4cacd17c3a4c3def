"""What featsieve adds to the pool's parent process."""

import logging
import os
import signal
import time
from contextlib import suppress
from typing import Any

import billiard
import redis
from celery import bootsteps, signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from featsieve.warmup import warm
from featsieve_store.connection import Connection
from featsieve_store.errors import RefusedError
from featsieve_store.leases import Leases
from featsieve_worker.process import SHUTDOWN_GRACE_SECONDS, STOP_SIGNAL

logger = logging.getLogger("featsieve.worker")

_TICK_SECONDS = 0.25
_ANNOUNCE_SECONDS = 1


class PoolWatcher(bootsteps.StartStopStep):  # type: ignore[misc]
    """Tells the store that the pool is taking tasks and which of its processes have died, and tells them to stop."""

    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: object) -> None:
        super().__init__(worker, **options)
        self._worker = worker
        self._name = worker.app.conf.featsieve_pool
        self._connection = Connection(worker.app.conf.broker_password)
        self._processes: dict[int, Any] = {}
        self._announce_at = 0.0
        self._stopping = False
        # Forked processes inherit the kernels, and spawned ones find them in the cache.
        started = time.monotonic()
        warm()
        logger.info("kernels are warm", extra={"seconds": round(time.monotonic() - started, 1)})
        signals.worker_shutting_down.connect(self._stop_processes)

    def register_with_event_loop(self, worker: Any, hub: Any) -> None:
        """The loop runs only while Celery is connected."""
        hub.call_soon(self._tick)
        hub.call_repeatedly(_TICK_SECONDS, self._tick)

    def close(self, worker: Any) -> None:
        self._stop_processes()

    def _tick(self) -> None:
        if self._stopping:
            return
        # By itself, Celery frees a dead process's place only every five seconds.
        self._worker.pool.maintain_pool()
        self._processes |= {process.pid: process for process in billiard.active_children()}
        # Should Redis fail, a dead process's lease runs out and the pool stops counting.
        with suppress(redis.RedisError, RefusedError):
            for pid in [pid for pid, process in self._processes.items() if process.exitcode is not None]:
                Leases(self._connection, self._name, pid).retire(_how_it_ended(self._processes.pop(pid).exitcode))
            if time.monotonic() >= self._announce_at and self._takes_tasks():
                self._announce_at = time.monotonic() + _ANNOUNCE_SECONDS
                Leases(self._connection, self._name).announce_pool()

    def _takes_tasks(self) -> bool:
        consumer = self._worker.consumer.task_consumer
        return bool(consumer and consumer.consuming_from(self._worker.app.conf.task_default_queue))

    def _stop_processes(self, **_: object) -> None:
        if self._stopping:
            return
        self._stopping = True
        for process in billiard.active_children():
            with suppress(ProcessLookupError):
                os.kill(process.pid, STOP_SIGNAL)
        # Celery would wait without end for a Redis that has gone.
        signal.alarm(2 * SHUTDOWN_GRACE_SECONDS)


def _how_it_ended(exit_code: int) -> str:
    names = {-number: number.name for number in signal.Signals}
    return f"the worker's process ended with {names.get(exit_code, f'status {exit_code}')}"


class EagerConsumer(Consumer):  # type: ignore[misc]
    """Celery's own backs off to 30 seconds between attempts to connect, and has no setting for that."""

    def ensure_connected(self, connection: Any) -> Any:
        def complain(error: Exception, _: float) -> None:
            logger.warning("cannot connect to Redis: %s", error)

        return connection.ensure_connection(complain, interval_start=0.5, interval_max=3, callback=maybe_shutdown)
