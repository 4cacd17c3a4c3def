"""One process of the pool: its main thread runs slices, and a second thread shows that it is alive."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import redis

from featsieve.types import Json
from featsieve_store.connection import Connection
from featsieve_store.errors import UNAVAILABLE, StorageFullError
from featsieve_store.leases import Lease, Leases
from featsieve_worker.allow_list import AllowList
from featsieve_worker.slices import SliceRunner
from featsieve_worker.webhooks import WebhookSender

logger = logging.getLogger("featsieve.worker")
Reply = TypeVar("Reply")

BEAT_SECONDS = 0.5
# How long an evaluation may hold up a cancel, or a shutdown, before its process is ended. A lease outlasts both.
CANCEL_GRACE_SECONDS = 1
SHUTDOWN_GRACE_SECONDS = 5
# Celery's pool replaces a process that exits with this status, and logs no error.
RECYCLE_STATUS = 155


@dataclass
class _RunningSlice:
    lease: Lease
    revoked_at: float | None = None


class WorkerProcess:
    def __init__(self, redis_url: str, name: str, allowed: AllowList, stopping: Callable[[], bool]) -> None:
        connection = Connection(redis_url)
        self._leases = Leases(connection, name)
        self._runner = SliceRunner(connection)
        self._webhooks = WebhookSender(connection, allowed)
        self._stopping = stopping
        self._tokens = itertools.count(1)
        self._running: _RunningSlice | None = None
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def take_turn(self) -> None:
        """Runs slices, of whichever jobs are next, until none is waiting."""
        _, lease = self._exchange(None)
        while lease:
            done = self._run(lease)
            saved, following = self._exchange(done)
            if saved and "ending" in done:
                ids = {"job_id": lease.job["id"], "request_id": lease.job["request"], "tenant": lease.job["tenant"]}
                logger.info("job %s", done["ending"]["state"], extra=ids)
            lease = following

    def retire(self) -> None:
        with suppress(redis.RedisError, StorageFullError):
            self._leases.retire()

    def _exchange(self, done: Json | None) -> tuple[bool, Lease | None]:
        token = None if self._stopping() else next(self._tokens)
        return _retrying(lambda: self._leases.exchange(done, token))

    def _run(self, lease: Lease) -> Json:
        running = self._running = _RunningSlice(lease)
        try:
            return _retrying(lambda: self._runner.run(lease, lambda: bool(running.revoked_at) or self._stopping()))
        finally:
            self._running = None

    def _keep_beating(self) -> None:
        while not self._stopping():
            self._beat()
            time.sleep(BEAT_SECONDS)
        time.sleep(SHUTDOWN_GRACE_SECONDS)
        self._abandon("the worker is shutting down")

    def _beat(self) -> None:
        running = self._running
        with suppress(redis.RedisError, StorageFullError):
            heartbeat = self._leases.beat(running.lease.token if running else None)
            if heartbeat.deliveries:
                self._webhooks.wake()
            if running and not heartbeat.leased:
                running.revoked_at = running.revoked_at or time.monotonic()
                if running is self._running and time.monotonic() - running.revoked_at >= CANCEL_GRACE_SECONDS:
                    self._abandon("its job was cancelled or given to another worker")

    def _abandon(self, reason: str) -> None:
        """Compiled code cannot be interrupted, other than by ending its process."""
        if running := self._running:
            logger.info("ending a process in mid-evaluation: %s", reason, extra={"job_id": running.lease.job["id"]})
        self.retire()
        os._exit(RECYCLE_STATUS)


def _retrying(action: Callable[[], Reply]) -> Reply:
    """Waits for Redis to come back, so that finished work is not thrown away."""
    warned = False
    while True:
        try:
            return action()
        except (*UNAVAILABLE, StorageFullError) as error:
            if not warned:
                logger.warning("waiting for Redis: %s", error)
            warned = True
            time.sleep(BEAT_SECONDS)
