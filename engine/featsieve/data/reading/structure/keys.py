"""The columns that may name units or periods: dates, text and whole numbers."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.building import Named
from featsieve.data.levels import Levels, as_seconds, cell_text
from featsieve.data.reading.columns import levels_of
from featsieve.data.reading.features import Features
from featsieve.data.reading.structure.panels import Key, KeyKind
from featsieve.types import Bools, Floats, Ints

IndexLevels = Sequence[Named[NDArray[Any]]]
"""Those of a frame's index that may say something of the rows."""

_MOST_KEYS = 24
"""Every pair is tried. Of more, the likeliest kinds are taken, and of each those nearest to either end of the table."""
_LIKELIEST: tuple[KeyKind, ...] = ("calendar", "code", "label", "number")
_GLANCED_ROWS = 32
_FIRST_YEAR = 1800
_LAST_YEAR = 2200
_STARTS_WITH_YEAR = re.compile(r"\D{0,3}(19|20)\d\d(\D|$)")
"""As 2021Q3, 2021-W07 and FY2021 do, which sort in time order."""


def keys_of(features: Features) -> list[Key]:
    """From the features, and the repeated identifiers that were set aside."""
    cells = features.cells
    places = np.array([*features.places, *features.repeated_ids], np.int64)
    top = cells.numbers[np.ix_(places, features.rows[:_GLANCED_ROWS])]
    is_year = _are_years(top)
    kinds: dict[int, KeyKind] = {}
    for place, whole, year in zip(places.tolist(), _are_whole(top).tolist(), is_year.tolist(), strict=True):
        if place in features.repeated_ids:
            kinds[place] = "label" if cells.has_words[place] else "code"
        elif place in features.categories:
            kinds[place] = _kind_of_levels(features.categories[place])
        elif place in cells.dates:
            is_duration = cells.dates[place]
            kinds[place] = "number" if is_duration else "calendar"
        elif whole:
            kinds[place] = "calendar" if year else "number"

    def unlikeliness(place: int) -> tuple[int, int]:
        return _LIKELIEST.index(kinds[place]), min(place, len(cells.names) - place)

    rows = len(features.rows)
    chosen = dict.fromkeys([*sorted(kinds, key=unlikeliness)[:_MOST_KEYS], *features.repeated_ids])
    return [Key(cells.names[place], kinds[place], rows, partial(_read, features, place), place) for place in chosen]


def key_beside(name: str, kind: KeyKind, cells: NDArray[Any]) -> Key:
    """Of a column that is not among the features."""
    return Key(name, kind, len(cells), cells.take)


def index_keys(levels: IndexLevels) -> list[Key]:
    """Of the levels of a frame's index."""
    keys = []
    for name, cells in levels:
        if cells.dtype.kind == "M":
            keys.append(key_beside(name, "calendar", as_seconds(cells)))
        elif cells.dtype.kind in "iuf":
            kind: KeyKind = "calendar" if _are_years(cells[None])[0] else "code"
            keys.append(key_beside(name, kind, cells.astype(float)))
        else:
            texts = Levels.sorted(list(map(cell_text, cells.tolist())), np.arange(len(cells)))
            keys.append(key_beside(name, _kind_of_levels(texts.names), texts.as_values()))
    return keys


def _read(features: Features, place: int, among: Ints) -> Floats:
    rows = features.rows[among]
    if place in features.repeated_ids:
        return levels_of(features.cells, place, rows).as_values()
    return np.asarray(features.cells.numbers[place, rows])


def _kind_of_levels(names: list[str]) -> KeyKind:
    if all(_STARTS_WITH_YEAR.match(name) for name in names):
        return "calendar"
    return "code" if all(name.isdecimal() for name in names) else "label"


def _are_whole(columns: Floats) -> Bools:
    return np.asarray(((columns == np.round(columns)) | np.isnan(columns)).all(axis=1))


def _are_years(columns: Floats) -> Bools:
    """As 2021, 202107 or 20210731."""
    lowest = np.fmin.reduce(columns, axis=1)
    highest = np.fmax.reduce(columns, axis=1)
    forms = [(lowest >= _FIRST_YEAR * shift) & (highest < _LAST_YEAR * shift) for shift in (1, 100, 10_000)]
    return np.asarray(np.any(forms, axis=0))
