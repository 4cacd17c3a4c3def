"""One process of the pool: its main thread runs slices, and a second thread shows that it is alive."""

import itertools
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import redis
from billiard.pool import EX_RECYCLE

from featsieve.types import Json
from featsieve_store.cells import Cells
from featsieve_store.connection import Connection
from featsieve_store.errors import (
    UNAVAILABLE,
    MissingRightsError,
    RefusedError,
    StorageFullError,
    StorageUnreachableError,
)
from featsieve_store.leases import Heartbeat, Lease, Leases
from featsieve_store.storage.disk import require_room_to_go_on
from featsieve_worker.allow_list import AllowList
from featsieve_worker.options import Options
from featsieve_worker.reach import StorageWatch
from featsieve_worker.slices import SliceRunner
from featsieve_worker.webhooks import WebhookSender

logger = logging.getLogger("featsieve.worker")
Reply = TypeVar("Reply")

# A Celery task keeps its worker for the shorter time even out of turn, since starting one costs as much as a tiny job.
SHORTEST_TASK_SECONDS = 0.1
LONGEST_TASK_SECONDS = 10
BEAT_SECONDS = 0.5
_UNREADY_BEAT_SECONDS = 0.1
_TIDY_AFTER_SECONDS = 2
STOP_SIGNAL = signal.SIGUSR2
# How long an evaluation may hold up a cancel, or a shutdown, before its process is ended. A lease outlasts both.
CANCEL_GRACE_SECONDS = 1
SHUTDOWN_GRACE_SECONDS = 5


@dataclass
class _RunningSlice:
    lease: Lease
    revoked_at: float | None = None


class WorkerProcess:
    """Leases slices, runs them and saves them. It ends its own process where a slice will not stop in time."""

    def __init__(self, redis_url: str, pool: str, options: Options) -> None:
        connection = Connection(redis_url)
        self._redis_disk = options.redis_disk
        self._leases = Leases(connection, pool, os.getpid())
        self._runner = SliceRunner(connection, options.memory_limit, options.storage)
        self._storage = StorageWatch(Cells(connection, options.storage), self._leases)
        self._webhooks = WebhookSender(connection, AllowList(options.webhook_allow))
        self._stopping = threading.Event()
        self._tokens = itertools.count(1)
        self._running: _RunningSlice | None = None
        self._using_runner = threading.Lock()
        self._last_ran_at = time.monotonic()
        # A handler would wait for compiled code to return, but the signal's number reaches this pipe at once.
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        signal.signal(STOP_SIGNAL, lambda *_: None)
        threading.Thread(target=self._stop_on_signal, args=[signals], name="shutdown", daemon=True).start()
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def run_slices(self, work: str, ticket: str) -> int:
        """Runs slices of one job or batch, until it has none waiting, another's turn comes or time is up."""
        started = time.monotonic()
        count = 0
        _, lease = self._exchange(None, work, 0, ticket)
        while lease:
            try:
                done = self._run(lease)
            except StorageUnreachableError as error:
                self._hand_back(error)
                break
            count += 1
            saved, following = self._exchange(done, work, time.monotonic() - started)
            if saved and "ending" in done:
                ids = {"job_id": lease.job["id"], "request_id": lease.job["request"], "tenant": lease.job["tenant"]}
                logger.info("job %s", done["ending"]["state"], extra=ids)
            lease = following
        return count

    def retire(self, crash: str | None = None) -> None:
        with suppress(redis.RedisError, RefusedError):
            self._leases.retire(crash)

    def _hand_back(self, error: StorageUnreachableError) -> None:
        """Where the storage answers and only this table cannot be read, the job must not go round for ever."""
        self.retire(f"its table could not be read ({error})" if self._storage.doubt() else None)

    def _exchange(
        self, done: Json | None, work: str, seconds: float, ticket: str | None = None
    ) -> tuple[bool, Lease | None]:
        token = None if self._stopping.is_set() or seconds > LONGEST_TASK_SECONDS else next(self._tokens)
        return _retrying(lambda: self._leases.exchange(done, token, work, ticket, seconds < SHORTEST_TASK_SECONDS))

    def _run(self, lease: Lease) -> Json:
        running = _RunningSlice(lease)
        self._running = running

        def interrupted() -> bool:
            return bool(running.revoked_at) or self._stopping.is_set()

        try:
            # The wait is here, where the heartbeat keeps the lease.
            _retrying(lambda: require_room_to_go_on(self._redis_disk))
            with self._using_runner:
                return _retrying(lambda: self._runner.run(lease, interrupted))
        finally:
            self._running = None
            self._last_ran_at = time.monotonic()

    def _tidy_if_idle(self) -> None:
        if time.monotonic() - self._last_ran_at > _TIDY_AFTER_SECONDS and self._using_runner.acquire(blocking=False):
            try:
                self._runner.tidy()
            finally:
                self._using_runner.release()

    def _stop_on_signal(self, signals: int) -> None:
        while os.read(signals, 1)[0] != STOP_SIGNAL:
            pass
        self._stopping.set()
        time.sleep(SHUTDOWN_GRACE_SECONDS)
        self._abandon("the worker is shutting down")

    def _keep_beating(self) -> None:
        while not self._stopping.is_set():
            pause = BEAT_SECONDS
            with suppress(redis.RedisError, RefusedError):
                if not self._beat().ready:
                    pause = _UNREADY_BEAT_SECONDS
                self._tidy_if_idle()
            time.sleep(pause)

    def _beat(self) -> Heartbeat:
        running = self._running
        heartbeat = self._leases.beat(running.lease.token if running else None)
        self._storage.expect(heartbeat.storage)
        if heartbeat.deliveries:
            self._webhooks.wake()
        if running and not heartbeat.leased:
            running.revoked_at = running.revoked_at or time.monotonic()
            if running is self._running and time.monotonic() - running.revoked_at >= CANCEL_GRACE_SECONDS:
                self._abandon("its job was cancelled or given to another worker")
        return heartbeat

    def _abandon(self, reason: str) -> None:
        """Compiled code cannot be interrupted, other than by ending its process."""
        if running := self._running:
            logger.info("ending a process in mid-evaluation: %s", reason, extra={"job_id": running.lease.job["id"]})
        self.retire()
        # Celery's pool replaces a process that exits with this status, and logs no error.
        os._exit(EX_RECYCLE)


def _retrying(action: Callable[[], Reply]) -> Reply:
    """Waits for Redis to come back, so that finished work is not thrown away."""
    warned = False
    while True:
        try:
            return action()
        except (*UNAVAILABLE, redis.exceptions.NoPermissionError, MissingRightsError, StorageFullError) as error:
            if not warned:
                logger.warning("waiting for Redis: %s", error)
            warned = True
            time.sleep(BEAT_SECONDS)
