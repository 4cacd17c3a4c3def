"""The Redis URL. redis-py parses it, here alone, for the store and for Celery alike."""

from typing import Any

import redis
from redis.connection import parse_url

TIMEOUT_SECONDS = 3
# These would change what replies look like, repeat a call that is not safe to repeat, or size a pool that is ours.
_IGNORED = {"decode_responses", "retry_on_timeout", "retry_on_error", "max_connections", "timeout"}


def connection_options(url: str) -> dict[str, Any]:
    """The arguments of a redis-py pool. Raises ValueError, with a message that quotes no part of a password."""
    try:
        given = {name: value for name, value in parse_url(url).items() if name not in _IGNORED}  # type: ignore[no-untyped-call]
        defaults = {"db": 0, "socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
        options = {"connection_class": redis.Connection, **defaults, **given}
        redis.ConnectionPool(**options).make_connection()
    except (ValueError, TypeError, redis.RedisError):
        raise ValueError(
            "It must look like redis://:PASSWORD@localhost:6379/0, or start with rediss:// or unix://. Percent-encode "
            "any of /?#@% in the password, and give only redis-py's options after the ?."
        ) from None
    return options
