"""Recognises a panel: a unit and a period that together name each row.

Among independent rows, two that share a town also share a date now and then, as often as chance has it. In a panel
they never do. That is the test, and it depends neither on the columns' names nor on the order of the rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from featsieve.types import Floats, Ints

KeyKind = Literal["calendar", "number", "code", "label"]
"""Dates or years; other whole numbers; whole numbers that are known to name things; text."""
_LIKELIEST_PERIOD: tuple[KeyKind, ...] = ("calendar", "number", "code")

_SAMPLE_SIZES = (256, 4096, 65_536)
"""Most pairs of columns are ruled out by a few rows."""
_REPEATED_SHARE = 0.05
"""Of the clashes that chance would give, a panel may have this share, from rows that were entered twice."""
_LUCK = 3
_LEAST_CLASHES_A_ROW = 0.02
"""Chance gives so many where a 25th of all units' periods have a row. Only a calendar makes a panel of fewer."""
_SURPRISE = 7.0
"""Minus the logarithm of the chance that a table of independent rows passes, which is under one in a thousand."""
_SERIAL_ERRORS = 2.3
"""A correlation counts from so many standard errors, which chance gives one time in a hundred."""
_MOST_PAIRED_KEYS = 8
"""So many columns are tried in pairs as a unit of two parts, such as a store and an item."""


class Ranks(NamedTuple):
    """A column on some of the rows."""

    codes: Ints
    """The rank of each row's value. A gap ranks last."""
    levels: int
    equal_pairs: int

    @staticmethod
    def of(cells: Floats | Ints) -> "Ranks":
        _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
        return Ranks(codes, len(counts), int(counts @ (counts - 1)) // 2)


@dataclass(frozen=True, eq=False)
class Key:
    """A column that may name units or periods."""

    name: str
    kind: KeyKind
    rows: int
    read: Callable[[Ints], Floats]
    """The cells of the rows at these places, as numbers that sort as the column does."""
    place: int | None = None
    """Among the table's columns. None for one that came beside them."""
    _samples: dict[int, Ranks] = field(default_factory=dict)

    @property
    def cells(self) -> Floats:
        return self.read(np.arange(self.rows))

    @property
    def ranks(self) -> Ranks:
        return self.sample(self.rows)

    def sample(self, size: int) -> Ranks:
        """Of so many rows, which are the same for every key."""
        if size not in self._samples:
            self._samples[size] = Ranks.of(self.read(_sampled_places(self.rows, size)))
        return self._samples[size]


class Panel(NamedTuple):
    period: Key
    unit: Key | None
    """None where the rows of a period are told apart by two columns, or by a measurement such as the hour."""


def panels_among(keys: Sequence[Key], target: Floats, is_sample: bool) -> Iterator[Panel]:
    """Each way to read the table as a panel, the likeliest first. `target` has each row's label as a number.

    In a sample of a table's rows, units miss periods that they have in the whole.
    """
    pairs = [pair for pair in combinations(keys, 2) if any(key.kind != "label" for key in pair)]
    surprising = _SURPRISE + math.log(len(pairs) or 1)
    well_filled = surprising if is_sample else max(surprising, _LEAST_CLASHES_A_ROW * len(target))
    found = []
    for first, second in pairs:
        fewest = surprising if "calendar" in (first.kind, second.kind) else well_filled
        if _name_each_row([first], second, fewest) and (panel := _as_panel(first, second, target, is_sample)):
            found.append(panel)
    yield from sorted(found, key=_unlikeliness)

    for period in (key for key in keys if key.kind == "calendar"):
        others = [key for key in keys if key is not period][:_MOST_PAIRED_KEYS]
        if any(_name_each_row(unit, period, well_filled) for unit in combinations(others, 2)):
            yield Panel(period, None)


def _unlikeliness(panel: Panel) -> tuple[int, bool]:
    names_units = panel.unit is not None and panel.unit.kind in ("code", "label")
    return _LIKELIEST_PERIOD.index(panel.period.kind), not names_units


def _name_each_row(unit: Sequence[Key], period: Key, fewest_clashes: float) -> bool:
    """Whether next to no pairs of rows share both unit and period, where chance would make at least so many clash."""
    rows = period.rows
    for size in (*(size for size in _SAMPLE_SIZES if size < rows), rows):
        units = unit[0].sample(size)
        for part in unit[1:]:
            units = Ranks.of(_joint_codes(units, part.sample(size)))
        periods = period.sample(size)
        pairs = max(math.comb(size, 2), 1)
        # A sample may by luck have a few equal pairs too few, or a few clashes too many.
        luck = _LUCK if size < rows else 0
        most_in_all = (units.equal_pairs + luck) * (periods.equal_pairs + luck) / pairs**2 * math.comb(rows, 2)
        if most_in_all < fewest_clashes:
            return False
        expected = units.equal_pairs * periods.equal_pairs / pairs
        if _equal_pairs(_joint_codes(units, periods)) > _REPEATED_SHARE * expected + luck:
            return False
    return True


def _joint_codes(first: Ranks, second: Ranks) -> Ints:
    return first.codes * second.levels + second.codes


def _equal_pairs(codes: Ints) -> int:
    ordered = np.sort(codes)
    return math.comb(len(codes), 2) - int(ordered.searchsorted(ordered).sum())


@lru_cache(len(_SAMPLE_SIZES))
def _random_places(rows: int, size: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _sampled_places(rows: int, size: int) -> Ints:
    return np.arange(rows) if size == rows else _random_places(rows, size)


def _as_panel(first: Key, second: Key, target: Floats, is_sample: bool) -> Panel | None:
    """Decide which of two columns that name each row is the period. None where neither is one."""
    is_serial = {first: _is_serial(first, second, target), second: _is_serial(second, first, target)}

    def unlikeliness(key: Key) -> tuple[int, bool, int]:
        return _LIKELIEST_PERIOD.index(key.kind), not is_serial[key], key.ranks.levels

    period = min((key for key in (first, second) if key.kind != "label"), key=unlikeliness)
    unit = second if period is first else first
    # Units come in no order, so a number along which the target moves smoothly is a measurement.
    is_measured = unit.kind == "number" and is_serial[unit]
    if period.kind == "calendar":
        return Panel(period, None if is_measured else unit)
    counts_periods = _is_evenly_spaced(period) and (is_sample or _runs_unbroken(period, unit))
    return Panel(period, unit) if (is_serial[period] or counts_periods) and not is_measured else None


def _is_serial(along: Key, within: Key, target: Floats) -> bool:
    """Whether, among rows that share `within`, neighbours in `along` have more similar targets than others do."""
    lines = within.ranks.codes
    lengths = np.bincount(lines)
    scaled = target / (np.abs(target).max() or 1)
    deviations = scaled - (np.bincount(lines, scaled) / lengths)[lines]
    order = np.lexsort((along.ranks.codes, lines))
    are_neighbours = np.diff(lines[order]) == 0
    earlier = deviations[order[:-1]][are_neighbours]
    later = deviations[order[1:]][are_neighbours]
    spread = math.sqrt((earlier @ earlier) * (later @ later))
    if spread < np.finfo(float).eps:
        return False
    # Deviations from the mean of m rows have a correlation of -1 / (m - 1) by chance alone.
    by_chance = -len(lengths) / len(earlier)
    # Every line may repeat one pattern, so the evidence is only as long as one line.
    return bool(earlier @ later / spread - by_chance > _SERIAL_ERRORS / math.sqrt(along.ranks.levels))


def _is_evenly_spaced(period: Key) -> bool:
    steps = np.diff(np.unique(period.cells))
    return bool(np.mean(steps == np.fmin.reduce(steps)) > 0.5)


def _runs_unbroken(period: Key, unit: Key) -> bool:
    """Whether most units miss no period between their first and their last."""
    units = unit.ranks.codes
    periods = period.ranks.codes
    firsts = np.full(unit.ranks.levels, unit.rows)
    lasts = np.zeros_like(firsts)
    np.minimum.at(firsts, units, periods)
    np.maximum.at(lasts, units, periods)
    return bool(np.mean(lasts - firsts < np.bincount(units)) >= 0.5)
