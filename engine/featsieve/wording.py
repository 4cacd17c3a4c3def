"""Columns' names in messages."""

import difflib
from collections.abc import Iterable, Sequence

_LONGEST_NAME = 80


def listing(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short where they are many or long."""
    shown = ", ".join(map(_quoted, names[:most]))
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def nearest(name: str, names: Iterable[str], likeness: float = 0.7) -> str | None:
    """The name that was most likely meant, whatever its case. None where none is close."""
    by_lowered = {each.lower(): each for each in names}
    close = difflib.get_close_matches(name[:_LONGEST_NAME].lower(), by_lowered, 1, likeness)
    return by_lowered[close[0]] if close else None


def _quoted(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 3] + "..."
    return repr(name)
