"""Users' names as text that is safe to show, and that still tells them apart where it must be cut."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich.cells import cell_len

# Controls, which drive a terminal, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, most: int | None = None) -> str:
    """A user's text with its control characters spelled out, and its middle cut out to leave `most` characters."""
    if most and len(text) > most:
        text = f"{text[: most * 2 // 3]}…{text[1 + most * 2 // 3 - most :]}"
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def told_apart(names: Sequence[str], width: int) -> list[str]:
    """Each in about `width` places, of which a Korean or Chinese letter takes two.

    Names that a cut would make alike keep the part where they differ.
    """
    lengths = {name: width * len(name) // max(cell_len(name), len(name), 1) for name in names}
    alike = defaultdict(list)
    for name in names:
        alike[printable(name, width // 2)].append(name)
    short = {name: printable(name, lengths[name]) for name in names}
    for own in (own for own in alike.values() if own[1:]):
        differing = _shared_length(own)
        short |= {name: _around(name, differing, lengths[name]) for name in own if len(name) > lengths[name]}
    uses = Counter(short.values())
    return [short[name] + f" ({place})" * (uses[short[name]] > 1) for place, name in enumerate(names, 1)]


def _around(name: str, place: int, length: int) -> str:
    """Its first letters, and those about this place."""
    head = length // 4
    start = max(place - head, head)
    end = start + length - head - 2
    return printable(name[:head] + "…" * (start > head) + name[start:end] + "…" * (end < len(name)))


def _shared_length(names: Sequence[str]) -> int:
    first, last = min(names), max(names)
    return next((place for place, letter in enumerate(first) if letter != last[place]), len(first))


def file_name(dataset_name: str, ending: str) -> str:
    """What to call a download that was made from this dataset: wine.csv.gz gives wine-report.html."""
    stem = re.sub(r"(\.[a-z][a-z0-9]{1,7})?(\.gz|\.zip)?$", "", dataset_name, flags=re.IGNORECASE)
    return "-".join([*re.findall(r"[^\x00-\x20\x7f-\xa0\u2028-\u202e\u2066-\u2069\\/:*?\"<>|.]+", stem[:60]), ending])


def data_file(dataset_name: str) -> str:
    """What a job's data.csv is saved as."""
    return file_name(dataset_name, "chosen.csv")
