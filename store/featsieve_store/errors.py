"""What the store refuses, in words meant for the caller."""

from pathlib import Path

import redis

# What is raised while Redis is down, frozen, loading its data or failing over.
UNAVAILABLE = (redis.ConnectionError, redis.TimeoutError)


class DemotedError(redis.ConnectionError):
    """This Redis has become a replica. After a switchover, only a new connection to its address finds the primary."""


class RefusedError(Exception):
    """The store changed nothing."""


class UnknownIdError(RefusedError):
    """Nothing has this id, or it is another tenant's."""


class ConflictError(RefusedError):
    """It cannot be done in the present state."""


class StorageFullError(RefusedError):
    """Redis, the storage or the tenant's quota is full."""


class DiskFullError(StorageFullError):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder

    def __str__(self) -> str:
        return f"The disk that holds {self.folder} is full. Delete datasets, or ask the operator to free some of it."


class StorageUnreachableError(RefusedError):
    """This process cannot use the folder or the bucket that holds the cells."""


class TooManyJobsError(RefusedError):
    """The tenant has as many unfinished jobs as it may."""


class KeyReusedError(RefusedError):
    """The idempotency key came with another body before."""


class InterruptedUploadError(RefusedError):
    """An upload lost a part, or took so long that it was given up."""


class MissingRightsError(RefusedError):
    """The Redis user's ACL lacks something that featsieve needs."""
