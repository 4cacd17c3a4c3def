"""How a table's rows depend on each other. Every split, half sample and shuffle of the rows is derived from this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsieve.types import Bools, Ints

FEWEST_UNITS = 10
"""Enough for five folds within each of five. Fewer cannot be held out beside time."""
_RUNS_OF_PERIODS = 20
"""A series counts as so many independent stretches: few enough for each to outlast most of its memory."""
_LEAST_ROTATION = 0.1
"""A series that is rotated by less than this share of its length would still resemble itself."""


@dataclass(frozen=True, eq=False)
class Structure:
    """Each array has an entry for each row, and is None where the rows have no such tie."""

    rows: int
    units: Ints | None = None
    """A number that the rows of one patient, store or country share."""
    periods: Ints | None = None
    """The rank of each row's time among the whole table's distinct times."""
    copies: Ints | None = None
    """A number that rows share if they are copies of one another."""
    synthetic: Bools | None = None
    """Marks the rows that were made by interpolating between others."""

    def take(self, places: Ints) -> "Structure":
        return Structure(
            rows=len(places),
            units=None if self.units is None else self.units[places],
            periods=None if self.periods is None else self.periods[places],
            copies=None if self.copies is None else self.copies[places],
            synthetic=None if self.synthetic is None else self.synthetic[places],
        )

    @property
    def unit_count(self) -> int:
        return 0 if self.units is None else _count(self.units)

    @cached_property
    def blocks(self) -> Ints | None:
        """A number that rows share if they must not be parted: their unit's, joined with any that has a copy."""
        if self.units is None:
            return self.copies
        if self.copies is None:
            return self.units
        joined = _linked(self.units, self.copies)
        # A few copies can chain many units into one, which no fold could hold.
        largest_allowed = 2 * np.bincount(self.units).max() + self.rows / 10
        leaves_enough = _count(joined) >= min(self.unit_count, FEWEST_UNITS)
        return joined if leaves_enough and np.bincount(joined).max() <= largest_allowed else self.units

    @property
    def block_count(self) -> int:
        """A unit, or a set of copies, counts once."""
        return self.rows if self.blocks is None else _count(self.blocks)

    @cached_property
    def independent_parts(self) -> Ints:
        """Each row's part, numbered from 0: its block, or in a series its run of periods, or else the row alone."""
        if self.periods is not None and self.unit_count < FEWEST_UNITS:
            earlier_rows = np.sort(self.periods).searchsorted(self.periods)
            return renumbered(earlier_rows * _RUNS_OF_PERIODS // self.rows)
        return np.arange(self.rows) if self.blocks is None else renumbered(self.blocks)

    def halves(self, random: np.random.Generator, strata: Ints) -> tuple[Ints, Ints]:
        """The places of two halves that keep each independent part whole, and share out the parts of each stratum."""
        parts = self.independent_parts
        firsts = np.unique(parts, return_index=True)[1]
        shuffled = random.permutation(len(firsts))
        dealt = shuffled[np.argsort(strata[firsts[shuffled]], kind="stable")]
        is_in_first = np.isin(parts, dealt[::2])
        return np.flatnonzero(is_in_first), np.flatnonzero(~is_in_first)

    def shadow_rows(self, random: np.random.Generator) -> Ints:
        """For each row, another to take a column's cell from, so that the column loses its link with the target.

        It keeps all else that a model could exploit: copies stay copies, a unit gets the rows of another unit, and a
        series is rotated, not shuffled.
        """
        copies = np.arange(self.rows) if self.copies is None else self.copies
        _, originals, copy_of = np.unique(copies, return_index=True, return_inverse=True)
        if self.units is None and self.periods is None:
            return np.asarray(random.permutation(originals)[copy_of])
        return np.asarray(originals[self.take(originals)._rotated_among_units(random)][copy_of])

    def _rotated_among_units(self, random: np.random.Generator) -> Ints:
        units = np.zeros(self.rows, np.int64) if self.units is None else renumbered(self.units)
        order = np.lexsort((np.arange(self.rows) if self.periods is None else self.periods, units))
        lengths = np.bincount(units)
        starts = lengths.cumsum() - lengths
        # Each unit takes from the next in a random ring, so that none takes from itself unless it is alone.
        ring = random.permutation(len(lengths))
        donor_of = np.empty_like(ring)
        donor_of[ring] = np.roll(ring, 1)
        donors = donor_of[units[order]]
        steps = np.arange(self.rows) - starts[units[order]]
        rotations = np.ceil(random.uniform(_LEAST_ROTATION, 1 - _LEAST_ROTATION) * lengths[donors]).astype(np.int64)
        sources = np.empty(self.rows, np.int64)
        sources[order] = order[starts[donors] + (steps + rotations) % lengths[donors]]
        return sources


def renumbered(numbers: Ints) -> Ints:
    """From 0, in the same order, with none left out. None may be negative."""
    present = np.bincount(numbers) > 0
    return np.asarray(present.cumsum()[numbers] - 1)


def _count(numbers: Ints) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _linked(units: Ints, copies: Ints) -> Ints:
    """A number that rows share if a chain of units and copies links them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_copy = int(units.max()) + 1
    size = first_copy + int(copies.max()) + 1
    links = coo_array((np.ones(len(units)), (units, first_copy + copies)), (size, size))
    _, components = connected_components(links, directed=False)
    return np.asarray(components[units], np.int64)
