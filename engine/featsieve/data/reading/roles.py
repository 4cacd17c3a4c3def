"""Naming the columns, and finding the ones that the options speak of."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from featsieve.data.reading.options import ReadOptions
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError
from featsieve.wording import listing, nearest

KEEP = "Name it in `keep` to use it."
TRANSPOSE = "If the features are in rows and the samples in columns, set `transpose`."
_LISTED_COLUMNS = 60
_MOST_MISSPELT = 10
_ONE_COLUMN = ("target", "event", "row_group", "row_order", "row_weight")
_CLASHES = [
    *(("target", other) for other in ("ignore", "event", "row_group", "row_order", "row_weight")),
    *(("event", other) for other in ("keep", "row_group", "row_order", "row_weight")),
    *(("row_weight", other) for other in ("row_group", "row_order")),
    ("ignore", "keep"),
]


def loosely(name: str) -> str:
    """A name without regard to case and spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


class Names:
    """Distinct names for the columns. One with none takes its number, and a repeated one becomes `name (2)`."""

    def __init__(self, written: Sequence[str]) -> None:
        self.written = [unicodedata.normalize("NFC", name.strip()) for name in written]
        self._places = {name: place for place, name in reversed(list(enumerate(self.written))) if name}
        self.distinct = []
        copies: Counter[str] = Counter()
        for place, written_name in enumerate(self.written):
            name = stem = written_name or str(place + 1)
            while self._places.setdefault(name, place) != place:
                copies[stem] += 1
                name = f"{stem} ({copies[stem] + 1})"
            self.distinct.append(name)

    def __getitem__(self, place: int) -> str:
        return self.distinct[place]

    def __len__(self) -> int:
        return len(self.distinct)

    def listed(self) -> str:
        """For a message. The last is always among them, since it is often the target."""
        if len(self) <= _LISTED_COLUMNS:
            return listing(self.distinct, _LISTED_COLUMNS)
        return f"{listing(self.distinct[:-1], _LISTED_COLUMNS)}, then {listing(self.distinct[-1:])}"

    def find(self, option: str, name: str) -> int | None:
        """The place of the column that `option` calls `name`: exactly, or else loosely."""
        if name in self._places:
            return self._places[name]
        near = self._loose_places.get(loosely(name), [])
        if len(near) > 1:
            choices = listing([self[place] for place in near])
            raise TableError(f"`{option}` {name!r} could be any of the columns {choices}. Spell it exactly.")
        return near[0] if near else None

    @cached_property
    def _loose_places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.distinct):
            places[loosely(name)].append(place)
        return places


@dataclass(frozen=True)
class Declared:
    """What a format itself says of its columns, by their places. The options override it."""

    target: int | None = None
    row_weight: int | None = None
    categorical: set[int] = field(default_factory=set)
    ignored: set[int] = field(default_factory=set)
    needs_target: bool = True
    """False for a frame, whose target comes beside it."""
    row_group: int | None = None


@dataclass(frozen=True)
class Roles:
    """The places of the columns that the options or the format name."""

    target: int | None
    event: int | None
    row_group: int | None
    row_order: int | None
    row_weight: int | None
    ignored: dict[int, str]
    """Each with the reason."""
    kept: set[int]
    """Features that no rule may set aside: those named in `keep` or `categorical`."""
    categorical: set[int]

    @classmethod
    def of(cls, names: Names, upload: Upload, declared: Declared) -> "Roles":
        upload.columns = names.distinct
        _check_task(upload.options)
        named = _named_places(names, upload)
        one = {option: min(named[option], default=None) for option in _ONE_COLUMN}
        target = declared.target if one["target"] is None else one["target"]
        if target is None and declared.needs_target:
            raise TableError(f"Set `target` to the column to predict. The columns are {names.listed()}.")
        if target is not None and names.written.count(names[target]) > 1:
            raise TableError(f"Several columns are named {names[target]!r}. Give the `target` a name of its own.")
        named["target"] = set() if target is None else {target}
        for option, other in _CLASHES:
            if both := named[option] & named[other]:
                raise TableError(f"The column {names[min(both)]!r} is named by both `{option}` and `{other}`.")
        for option, place in (("row_group", declared.row_group), ("row_weight", declared.row_weight)):
            if one[option] is None and not any(place in places for places in named.values()):
                one[option] = place
        kept = named["keep"] | named["categorical"]
        ignored = dict.fromkeys(declared.ignored - kept, f"The file marks it as no feature. {KEEP}")
        ignored |= dict.fromkeys(named["ignore"], "Named in `ignore`.")
        categorical = (named["categorical"] | declared.categorical) - {one["row_weight"], one["row_order"]}
        roles = cls(
            target, one["event"], one["row_group"], one["row_order"], one["row_weight"], ignored, kept, categorical
        )
        for place in roles.about_rows():
            ignored.pop(place, None)
        return roles

    def about_rows(self) -> set[int]:
        """The target and its event flag, and the columns that group, order and weigh the rows."""
        places = (self.target, self.event, self.row_group, self.row_order, self.row_weight)
        return {place for place in places if place is not None}

    def textual(self) -> set[int]:
        """The columns whose cells are kept as they are spelled, however much they look like numbers."""
        return {place for place in (self.target, self.event, self.row_group, *self.categorical) if place is not None}


def _check_task(options: ReadOptions) -> None:
    if options.task == "survival" and not options.event:
        raise TableError("The task survival needs `event`, the column that says which times were not censored.")
    if options.event and options.task not in (None, "survival"):
        raise TableError(f"With `event` the target is a survival time, so `task` cannot be {options.task}.")


def _named_places(names: Names, upload: Upload) -> dict[str, set[int]]:
    places: dict[str, set[int]] = {}
    faults = []
    lists_columns = False
    for option in (*_ONE_COLUMN, "ignore", "keep", "categorical"):
        given = getattr(upload.options, option)
        found = {name: names.find(option, name) for name in (given if isinstance(given, list) else [given]) if name}
        places[option] = {place for place in found.values() if place is not None}
        if unknown := [name for name, place in found.items() if place is None]:
            verb = "is not a column" if len(unknown) == 1 else "are not columns"
            faults.append(f"`{option}` names {listing(unknown, _LISTED_COLUMNS)}, which {verb}.")
            if meant := _meant(unknown, names):
                faults.append(f"Did you mean {listing(meant)}?")
            else:
                lists_columns = True
    if lists_columns:
        faults.append(f"The columns are {names.listed()}.")
    if faults:
        raise TableError(" ".join([*faults, *_likely_causes(names, upload)]))
    return places


def _meant(unknown: list[str], names: Names) -> list[str]:
    """The column that each of a few misspelt names is nearest to, or none unless each is near one."""
    if len(unknown) > _MOST_MISSPELT:
        return []
    meant = [near for name in unknown if (near := nearest(name, names.distinct))]
    return meant if len(meant) == len(unknown) else []


def _likely_causes(names: Names, upload: Upload) -> Iterator[str]:
    """Why a name that the caller sees in the file may not be among the columns."""
    source = upload.source
    target = upload.options.target
    if upload.guessed_encoding and not "".join(names.written).isascii():
        yield f"The file was read as {source.encoding}. If those names are garbled, set `encoding`."
    if source.header is False:
        yield "No header was found, so the columns are numbered. Set `header` to true or false to settle it."
    if target and source.delimiter and not source.transposed and names.find("target", target) is None:
        opening = f'\n"?{re.escape(target)}"?{re.escape(source.delimiter)}'
        if re.search(opening.encode(errors="replace"), upload.content, re.IGNORECASE):
            yield f"A row starts with {target!r}. {TRANSPOSE}"
