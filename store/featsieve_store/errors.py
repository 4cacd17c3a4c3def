"""What the store refuses, in words meant for the caller."""

import redis

# What redis-py raises while Redis is down, frozen, loading its data or failing over.
UNAVAILABLE = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)


class RefusedError(Exception):
    """The store changed nothing."""


class UnknownIdError(RefusedError):
    """Nothing has this id, or it is another tenant's."""


class ConflictError(RefusedError):
    """It cannot be done in the present state."""


class StorageFullError(RefusedError):
    """Redis, or the tenant's share of it, is full."""


class TooManyJobsError(RefusedError):
    """The tenant has as many unfinished jobs as it may."""


class KeyReusedError(RefusedError):
    """The idempotency key came with another body before."""


class InterruptedUploadError(RefusedError):
    """Redis lost a part of an upload before it was complete."""


class MissingRightsError(RefusedError):
    """The Redis user's ACL lacks something that featsieve needs."""
