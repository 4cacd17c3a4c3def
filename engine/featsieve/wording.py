"""Columns' names in messages."""

from collections.abc import Sequence

_LONGEST_NAME = 80


def listing(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short where they are many or long."""
    shown = ", ".join(map(_quoted, names[:most]))
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def _quoted(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 3] + "..."
    return repr(name)
