"""Users' names as text that is safe to show, and that still tells them apart where it must be cut."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich.cells import cell_len

# Controls, which drive a terminal, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_EXTENSIONS = re.compile(r"(\.[a-z][a-z0-9]{1,7})?(\.gz|\.zip)?$", re.IGNORECASE)
# A run of characters that every system allows in a file's name.
_FILE_WORD = re.compile(r"[^\x00-\x20\x7f-\xa0\u2028-\u202e\u2066-\u2069\\/:*?\"<>|.]+")
_LONGEST_STEM = 60


def printable(text: str, most: int | None = None) -> str:
    """A user's text with its control characters spelled out, and its middle cut out to leave `most` characters."""
    if most and len(text) > most:
        head = most * 2 // 3
        tail = most - head - 1
        text = f"{text[:head]}…{text[-tail:]}"
    return _UNPRINTABLE.sub(lambda found: ascii(found[0]).strip("'"), text)


def told_apart(names: Sequence[str], width: int) -> list[str]:
    """Each in about `width` places, of which a Korean or Chinese letter takes two.

    Names that a cut would make alike keep the part where they differ. Any that are still alike get their number.
    """
    lengths = {name: width * len(name) // max(cell_len(name), len(name), 1) for name in names}
    short = {name: printable(name, lengths[name]) for name in names}
    lookalikes = defaultdict(list)
    for name in names:
        lookalikes[printable(name, width // 2)].append(name)
    for alike in lookalikes.values():
        if len(alike) > 1:
            shared = len(os.path.commonprefix(alike))  # noqa: RUF071 (These are no paths.)
            short |= {name: _around(name, shared, lengths[name]) for name in alike if len(name) > lengths[name]}
    uses = Counter(short.values())
    shown = [short[name] for name in names]
    return [text if uses[text] == 1 else f"{text} ({place})" for place, text in enumerate(shown, 1)]


def _around(name: str, place: int, length: int) -> str:
    """Its first letters, and those about this place."""
    head = length // 4
    start = max(place - head, head)
    end = start + length - head - 2
    before = "…" if start > head else ""
    after = "…" if end < len(name) else ""
    return printable(f"{name[:head]}{before}{name[start:end]}{after}")


def file_name(dataset_name: str, ending: str) -> str:
    """What to call a download that was made from this dataset: wine.csv.gz gives wine-report.html."""
    stem = _EXTENSIONS.sub("", dataset_name)[:_LONGEST_STEM]
    return "-".join([*_FILE_WORD.findall(stem), ending])


def data_file(dataset_name: str) -> str:
    """What a job's data.csv is saved as."""
    return file_name(dataset_name, "chosen.csv")
