"""Our messages set a field or a value in `backticks`. Each interface shows those in its own way."""

import re
from collections.abc import Callable, Mapping

# A user's own names stand in quotes, and stay as they are whatever they hold.
_QUOTED_OR_MARKED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)|`(?P<marked>[^`]+)`""")


def with_marked(message: str, show: Callable[[str], str]) -> str:
    """Replaces each part in backticks with what `show` makes of it."""

    def replacement(found: re.Match[str]) -> str:
        return show(found["marked"]) if found["marked"] else found[0]

    return _QUOTED_OR_MARKED.sub(replacement, message)


def in_terms(message: str, terms: Mapping[str, str]) -> str:
    """Calls each field that `terms` lists by its term."""
    return with_marked(message, lambda name: terms.get(name, f"`{name}`"))
