"""What the operator has set for the workers."""

from dataclasses import dataclass
from pathlib import Path

from featsieve.planning.plan import DEFAULT_MEMORY_LIMIT


@dataclass(frozen=True)
class Options:
    """Each is the setting FEATSIEVE_<NAME>."""

    webhook_allow: str = ""
    memory_limit: int = DEFAULT_MEMORY_LIMIT
    storage: str | None = None
    redis_disk: Path | None = None
