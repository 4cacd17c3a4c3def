"""Recognises a panel: a unit and a period that together name each row.

Among independent rows, two that share a town also share a date now and then, as often as chance has it. In a panel
they never do. That is the test, and it depends neither on the columns' names nor on the order of the rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from featsieve.types import Floats, Ints

KeyKind = Literal["calendar", "number", "code", "label"]
"""Dates or years; other whole numbers; whole numbers that are known to name things; text."""
_LIKELIEST_PERIOD: tuple[KeyKind, ...] = ("calendar", "number", "code")

_GLANCES = (256, 4096, 65_536)
"""Most pairs of columns are ruled out by the first rows alone."""
_REPEATED_SHARE = 0.05
"""Of the clashes that chance would give, a panel may have this share, from rows that were entered twice."""
_CLASHES_AT_A_GLANCE = 2
_SURPRISE = 7.0
"""Minus the logarithm of the chance that a table of independent rows passes, which is under one in a thousand."""
_SERIAL_ERRORS = 2.3
"""A correlation counts from so many standard errors, which chance gives one time in a hundred."""
_MOST_PAIRED_KEYS = 8
"""So many columns are tried in pairs as a unit of two parts, such as a store and an item."""


@dataclass(frozen=True, eq=False)
class Key:
    """A column that may name units or periods."""

    name: str
    kind: KeyKind
    first_cells: Callable[[int], Floats]
    """The cells of so many rows, as numbers that sort as the column does."""
    place: int | None = None
    """Among the table's columns. None for one that came beside them."""
    _codes: dict[int, Ints] = field(default_factory=dict)

    def codes(self, rows: int) -> Ints:
        """The rank of each of the first rows' values. A gap ranks last."""
        if rows not in self._codes:
            self._codes[rows] = np.unique(self.first_cells(rows), return_inverse=True)[1]
        return self._codes[rows]

    def count(self, rows: int) -> int:
        """How many distinct values the first rows have."""
        return int(self.codes(rows).max()) + 1


class Panel(NamedTuple):
    period: Key
    unit: Key | None
    """None where the rows of a period are told apart by two columns, or by a measurement such as the hour."""


def panels_among(keys: Sequence[Key], target: Floats, is_sample: bool) -> Iterator[Panel]:
    """Each way to read the table as a panel, the likeliest first. `target` has each row's label as a number.

    In a sample of a table's rows, units miss periods that they have in the whole.
    """
    rows = len(target)
    pairs = [pair for pair in combinations(keys, 2) if any(key.kind != "label" for key in pair)]
    naming = [(first, second) for first, second in pairs if _name_each_row([first], second, rows, len(pairs))]
    found = [_as_panel(first, second, target, is_sample) for first, second in naming]
    yield from sorted((panel for panel in found if panel), key=_unlikeliness)

    for period in (key for key in keys if key.kind == "calendar"):
        others = [key for key in keys if key is not period][:_MOST_PAIRED_KEYS]
        if any(_name_each_row(unit, period, rows, len(pairs)) for unit in combinations(others, 2)):
            yield Panel(period, None)


def _unlikeliness(panel: Panel) -> tuple[int, bool]:
    names_units = panel.unit is not None and panel.unit.kind in ("code", "label")
    return _LIKELIEST_PERIOD.index(panel.period.kind), not names_units


def _name_each_row(unit: Sequence[Key], period: Key, rows: int, tries: int) -> bool:
    """Whether far fewer pairs of rows share both their unit and their period than chance would make."""
    for glance in (*(glance for glance in _GLANCES if glance < rows), rows):
        units = unit[0].codes(glance)
        for part in unit[1:]:
            units = units * part.count(glance) + part.codes(glance)
        periods = period.codes(glance)
        expected = _equal_pairs(units) * _equal_pairs(periods) / max(math.comb(glance, 2), 1)
        if glance == rows and expected < _SURPRISE + math.log(tries):
            return False
        allowed = _REPEATED_SHARE * expected + (_CLASHES_AT_A_GLANCE if glance < rows else 0)
        if _equal_pairs(units * period.count(glance) + periods) > allowed:
            return False
    return True


def _equal_pairs(numbers: Ints) -> int:
    ordered = np.sort(numbers)
    ends = np.flatnonzero(ordered[1:] != ordered[:-1])
    lengths = np.diff(ends, prepend=-1, append=len(numbers) - 1)
    return int(lengths @ (lengths - 1)) // 2


def _as_panel(first: Key, second: Key, target: Floats, is_sample: bool) -> Panel | None:
    """Decide which of two columns that name each row is the period. None where neither is one."""
    rows = len(target)
    is_serial = {first: _is_serial(first, second, target), second: _is_serial(second, first, target)}

    def unlikeliness(key: Key) -> tuple[int, bool, int]:
        return _LIKELIEST_PERIOD.index(key.kind), not is_serial[key], key.count(rows)

    period = min((key for key in (first, second) if key.kind != "label"), key=unlikeliness)
    unit = second if period is first else first
    # Units come in no order, so a number along which the target moves smoothly is a measurement.
    is_measured = unit.kind == "number" and is_serial[unit]
    if period.kind == "calendar":
        return Panel(period, None if is_measured else unit)
    counts_periods = _is_evenly_spaced(period, rows) and (is_sample or _runs_unbroken(period, unit, rows))
    return Panel(period, unit) if (is_serial[period] or counts_periods) and not is_measured else None


def _is_serial(along: Key, within: Key, target: Floats) -> bool:
    """Whether, among rows that share `within`, neighbours in `along` have more similar targets than others do."""
    rows = len(target)
    lines = within.codes(rows)
    lengths = np.bincount(lines)
    scaled = target / (np.abs(target).max() or 1)
    deviations = scaled - (np.bincount(lines, scaled) / lengths)[lines]
    order = np.lexsort((along.codes(rows), lines))
    are_neighbours = np.diff(lines[order]) == 0
    earlier = deviations[order[:-1]][are_neighbours]
    later = deviations[order[1:]][are_neighbours]
    spread = math.sqrt((earlier @ earlier) * (later @ later))
    if spread < np.finfo(float).eps:
        return False
    # Deviations from the mean of m rows have a correlation of -1 / (m - 1) by chance alone.
    by_chance = -len(lengths) / len(earlier)
    # Every line may repeat one pattern, so the evidence is only as long as one line.
    return bool(earlier @ later / spread - by_chance > _SERIAL_ERRORS / math.sqrt(along.count(rows)))


def _is_evenly_spaced(period: Key, rows: int) -> bool:
    steps = np.diff(np.unique(period.first_cells(rows)))
    return bool(np.mean(steps == np.fmin.reduce(steps)) > 0.5)


def _runs_unbroken(period: Key, unit: Key, rows: int) -> bool:
    """Whether most units miss no period between their first and their last."""
    units = unit.codes(rows)
    periods = period.codes(rows)
    firsts = np.full(unit.count(rows), rows)
    lasts = np.zeros_like(firsts)
    np.minimum.at(firsts, units, periods)
    np.maximum.at(lasts, units, periods)
    return bool(np.mean(lasts - firsts < np.bincount(units)) >= 0.5)
