"""Naming the columns, and finding the ones that the options speak of."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from featsieve.data.reading.options import ColumnOptions
from featsieve.data.wording import listing
from featsieve.errors import TableError

_LISTED_COLUMNS = 60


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
        if len(self) <= _LISTED_COLUMNS:
            return listing(self.distinct, _LISTED_COLUMNS)
        return f"{listing(self.distinct[:-1], _LISTED_COLUMNS)}, then {listing(self.distinct[-1:])}"

    def find(self, option: str, name: str) -> int:
        if name in self._places:
            return self._places[name]
        near = self._loose_places.get(loosely(name), [])
        if len(near) > 1:
            choices = listing([self[place] for place in near])
            raise TableError(f"`{option}` {name!r} could be any of the columns {choices}. Spell it exactly.")
        if not near:
            raise TableError(f"`{option}` names {name!r}, which is not a column. The columns are {self.listed()}.")
        return near[0]

    @cached_property
    def _loose_places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.distinct):
            places[loosely(name)].append(place)
        return places


@dataclass(frozen=True)
class Roles:
    """The places of the columns that the options name."""

    target: int
    row_group: int | None
    ignored: set[int]
    kept: set[int]
    categorical: set[int]

    @classmethod
    def of(cls, names: Names, options: ColumnOptions, own_target: int | None) -> "Roles":
        target = names.find("target", options.target) if options.target else own_target
        if target is None:
            raise TableError(f"Set `target` to the column that holds the labels. The columns are {names.listed()}.")
        if names.written.count(names[target]) > 1:
            raise TableError(f"Several columns are named {names[target]!r}. Give the `target` a name of its own.")
        row_group = names.find("row_group", options.row_group) if options.row_group else None
        ignored, kept, categorical = (
            {names.find(option, name) for name in getattr(options, option) if name}
            for option in ("ignore", "keep", "categorical")
        )
        for other, places in (("ignore", ignored), ("row_group", {row_group})):
            if target in places:
                raise TableError(f"The column {names[target]!r} is named by both `target` and `{other}`.")
        if both := ignored & kept:
            raise TableError(f"The column {names[min(both)]!r} is named by both `ignore` and `keep`.")
        return cls(target, row_group, ignored - {row_group}, kept, categorical)

    def textual(self) -> set[int]:
        """The columns whose cells are names, however much they look like numbers."""
        return {self.target, *self.categorical, *([] if self.row_group is None else [self.row_group])}
