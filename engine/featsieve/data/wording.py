"""Columns' names in messages."""

import re
from collections.abc import Collection, Sequence

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ABOUT_COLUMNS = re.compile(
    rf"((?:Constant c|C)olumns[^:]*: )((?:{_QUOTED})(?:, (?:{_QUOTED}))*)((?: and [\d,]+ more)?\..*)"
)


def listing(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short where they are many or long."""
    shown = ", ".join(map(_quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def about_columns(doubt: str, names: Sequence[str], advice: str = "") -> list[str]:
    """A warning in the form that `without_columns` knows, or none if there are no names. `doubt` has no colon."""
    return [f"{doubt}: {listing(names, 50)}. {advice}".rstrip()] if names else []


def without_columns(warnings: Sequence[str], names: Collection[str]) -> list[str]:
    """The warnings, less what they say of these columns. Stored tables have the sentences and nothing else."""
    unwanted = set(map(_quoted, names))
    left = []
    for warning in warnings:
        if not (parts := _ABOUT_COLUMNS.fullmatch(warning)):
            left.append(warning)
        elif others := [name for name in re.findall(_QUOTED, parts[2]) if name not in unwanted]:
            left.append(parts[1] + ", ".join(others) + parts[3])
        elif parts[3].startswith(" and "):
            left.append(parts[1] + parts[3].removeprefix(" and ").replace("more", "in all", 1))
    return left


def _quoted(name: str) -> str:
    return repr(name if len(name) <= 80 else name[:77] + "...")
