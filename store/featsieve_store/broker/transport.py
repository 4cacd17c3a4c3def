"""Kombu's Redis transport, changed in two ways that it has no setting for.

Its connections are made from redis-py's reading of the URL, and a full Redis does not stop accepted jobs.
"""

import time
from contextlib import suppress
from typing import Any

import redis
from kombu.transport import redis as standard
from kombu.utils.json import dumps

from featsieve.types import Json
from featsieve_store.access.address import connection_options

# A lost message is sent again, so there is no need to wait for the disk.
_PUSH = """#!lua flags=allow-oom
redis.set_repl(redis.REPL_NONE)
return redis.call('LPUSH', KEYS[1], ARGV[1])
"""
_RESUBSCRIBE_SECONDS = 1


class Channel(standard.Channel):  # type: ignore[misc]
    """It overrides private methods, which is why pyproject.toml caps Kombu's version."""

    _subscribe_at = 0.0

    def _connparams(self, asynchronous: bool = False) -> Json:
        options = connection_options(self.connection.client.password)
        self.connection_class = options.pop("connection_class")
        kept = ("connection_class", "health_check_interval")
        return {name: value for name, value in super()._connparams(asynchronous).items() if name in kept} | options

    def _put(self, queue: str, message: Json, **_: object) -> None:
        with self.conn_or_acquire() as client:
            client.eval(_PUSH, 1, self.global_keyprefix + queue, dumps(message))

    def _queue_bind(self, *binding: Any) -> None:
        # A worker binds only to remote control's broadcasts, and hears those without the stored binding.
        with suppress(redis.OutOfMemoryError):
            super()._queue_bind(*binding)

    def _subscribe(self) -> None:
        if time.monotonic() >= self._subscribe_at:
            super()._subscribe()

    def _receive(self) -> Any:
        try:
            return super()._receive()
        except redis.OutOfMemoryError:
            # A full Redis refuses new subscriptions. Remote control can wait for room, and tasks need not.
            self._in_listen = None
            self._subscribe_at = time.monotonic() + _RESUBSCRIBE_SECONDS
            return False


class Transport(standard.Transport):  # type: ignore[misc]
    Channel = Channel
