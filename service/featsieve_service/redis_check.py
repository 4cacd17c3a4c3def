"""Finding out at the start whether a Redis will do."""

import redis

from featsieve_service.settings import StartError
from featsieve_store.connection import Connection
from featsieve_store.errors import UNAVAILABLE, MissingRightsError, StorageFullError


def why_unreachable(url: str) -> str | None:
    """None where Redis answers. Raises StartError for what waiting will not cure."""
    connection = Connection(url)
    try:
        with connection.redis:
            connection.check_rights()
    except (redis.AuthenticationError, redis.exceptions.NoPermissionError, MissingRightsError) as error:
        raise StartError(f"The Redis of --redis cannot be used: {error}") from None
    except (*UNAVAILABLE, StorageFullError) as error:
        return str(error)
    except redis.RedisError as error:
        needs = "featsieve needs Redis 7 or later, with scripts allowed"
        raise StartError(f"The Redis of --redis cannot be used: {error}. {needs}.") from None
    return None
