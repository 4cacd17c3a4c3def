"""Cells as names (classes, categories and groups), as numbers and as text."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.types import Floats, Ints


class Levels(NamedTuple):
    """A column of a few distinct values."""

    names: list[str]
    """The values, sorted as numbers where all are numbers, else as text."""
    codes: Ints
    """Each row's place in `names`, or -1 where it is missing."""

    @classmethod
    def sorted(cls, names: Sequence[str | None], codes: Ints) -> "Levels":
        """From names in any order. Equal names become one, and None is missing."""
        distinct = sorted({name for name in names if name is not None})
        if as_numbers(distinct) is not None:
            distinct.sort(key=float)
        places: dict[str | None, int] = {name: place for place, name in enumerate(distinct)}
        return cls(distinct, np.array([places.get(name, -1) for name in names], np.int64)[codes])

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any]) -> "Levels":
        distinct, codes = np.unique(numbers, return_inverse=True)
        return cls.sorted([cell_text(number) for number in distinct], codes)

    def as_values(self) -> Floats:
        return np.where(self.codes < 0, np.nan, self.codes)

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def as_numbers(names: Sequence[str]) -> list[float] | None:
    """The names as numbers, if every one is a finite number."""
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) and not any("_" in name for name in names) else None


def as_seconds(times: NDArray[Any]) -> Floats:
    """NumPy's dates, counted from 1970, or its durations. NaN for a missing one."""
    lengths = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
    return np.asarray(lengths / np.timedelta64(1, "s"))


def as_times(seconds: Floats, duration: bool) -> NDArray[Any]:
    """The reverse of `as_seconds`, to the microsecond."""
    return np.asarray(np.round(seconds * 1e6).astype("m8[us]" if duration else "M8[us]"))


def cell_text(cell: object) -> str | None:
    """A cell of any type as text, the same for 1 and 1.0. None for a missing one."""
    if isinstance(cell, float | np.floating):
        return None if math.isnan(cell) else str(cell + 0).removesuffix(".0")
    return None if cell is None else str(cell)


def plain_unit(unit: str) -> str:
    """The same for kg and Kg, and for year and years. Only a symbol's leading m keeps its case: milli is not mega."""
    plain = unit.rstrip(".").replace(" ", "")
    if len(plain) > 2:
        plain = plain.removesuffix("s")
    if len(plain) <= 2 and plain.startswith("M"):
        return "M" + plain[1:].lower()
    return plain.lower()
