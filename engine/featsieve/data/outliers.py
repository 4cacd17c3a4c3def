"""Finding cells so wild that standard scaling would flatten the others, and codes that stand for no value."""

import re

import numpy as np

from featsieve.data.sparse import SparseValues
from featsieve.types import Bools, Floats, Ints

_FEWEST_ROWS = 20
# One row in so many is screened, within these bounds.
_ROWS_PER_SCREENED = 32
_FEWEST_SCREENED = 24
_MOST_SCREENED = 4_096
# How many times farther from the median a wild cell lies than any other: more, where the others have a long tail.
_LEAST_LEAP = 10
_GREATEST_LEAP = 100
_MOST_WILD_SHARE = 0.1
# How many times the wild cells must multiply the standard deviation.
_LEAST_FLATTENING = 3
_BLOCK_CELLS = 2**16

_FEWEST_CODED_ROWS = 3
_NEIGHBOURS = 3
# A code lies this many times the others' range beyond them. One that is spelled like a code need only lie this many
# of its neighbours' steps away, or be this many times as common as they are.
_RANGES_AWAY = 2
_STEPS_AWAY = 5
_TIMES_AS_COMMON = 3
_NINES = re.compile(r"-?99+(\.9+)?")


def no_value_code(numbers: Floats) -> float | None:
    """The least or the greatest number, if it repeats and stands apart as -999 would. Zero is never one."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= _NEIGHBOURS + 1 or len(numbers) < _FEWEST_ROWS:
        return None
    for inward in (slice(None), slice(None, None, -1)):
        if _starts_with_a_code(values[inward], counts[inward]):
            return float(values[inward][0])
    return None


def _starts_with_a_code(values: Floats, counts: Ints) -> bool:
    code = float(values[0])
    if not code or counts[0] < _FEWEST_CODED_ROWS:
        return False
    gap = abs(float(values[1]) - code)
    if gap > _RANGES_AWAY * abs(float(values[-1]) - float(values[1])):
        return True
    is_isolated = gap > _STEPS_AWAY * abs(float(values[_NEIGHBOURS + 1]) - float(values[1])) / _NEIGHBOURS
    if code < 0 <= values[1]:
        return bool(is_isolated or counts[0] > _TIMES_AS_COMMON * counts[1 : _NEIGHBOURS + 1].max())
    return is_isolated and _NINES.fullmatch(f"{code:.15g}") is not None


def find_outliers(values: Floats | SparseValues, candidates: Bools, lowest: Floats, highest: Floats) -> Bools:
    """Which of the `candidates` have wild cells. A few rows and the extremes rule out most before any is sorted."""
    rows = values.shape[1]
    found = np.zeros(len(candidates), np.bool_)
    if rows < _FEWEST_ROWS:
        return found
    if isinstance(values, SparseValues):
        suspects = np.flatnonzero(candidates & (2 * np.diff(values.starts) > rows))
    else:
        count = min(rows, max(_FEWEST_SCREENED, min(rows // _ROWS_PER_SCREENED, _MOST_SCREENED)))
        sample = np.column_stack([values[:, np.random.default_rng(0).choice(rows, count, False)], lowest, highest])
        distances, present = _distances(sample)
        in_far_half = np.arange(2, count + 3) > present[:, None] // 2
        suspects = np.flatnonzero(candidates & (_leaps(distances, _LEAST_LEAP) & in_far_half).any(axis=1))
    step = max(1, _BLOCK_CELLS // rows)
    for start in range(0, len(suspects), step):
        block = suspects[start : start + step]
        found[block] = _has_wild_cells(values.dense(block) if isinstance(values, SparseValues) else values[block])
    return found


def _distances(columns: Floats) -> tuple[Floats, Ints]:
    """Each column's distances from its median, ascending and then NaN, and how many there are."""
    ordered = np.sort(columns, axis=1)
    present = np.count_nonzero(~np.isnan(ordered), axis=1)
    with np.errstate(over="ignore"):
        ordered -= ordered[np.arange(len(ordered)), present // 2][:, None]
    np.abs(ordered, out=ordered).sort(axis=1)
    return ordered, present


def _leaps(distances: Floats, factor: Floats | int) -> Bools:
    """Where the next distance is this many times greater."""
    leaps: Bools = (distances[:, :-1] > 0) & (distances[:, 1:] / factor > distances[:, :-1])
    return leaps


def _has_wild_cells(columns: Floats) -> Bools:
    distances, present = _distances(columns)
    with np.errstate(all="ignore"):
        typical = distances[np.arange(len(distances)), present // 2][:, None]
        tame = np.arange(1, distances.shape[1])
        wild = present[:, None] - tame
        farthest = np.fmax.reduce(distances, axis=1)[:, None]
        squares = np.nancumsum((distances / farthest) ** 2, axis=1)
        found = (
            _leaps(distances, np.clip(distances[:, :-1] / typical, _LEAST_LEAP, _GREATEST_LEAP))
            # Many wild cells are a cluster, unless they are one code.
            & ((wild <= _MOST_WILD_SHARE * present[:, None]) | (distances[:, 1:] == farthest))
            # Where most cells are zero, the others must still outnumber the wild ones.
            & (wild < tame - np.count_nonzero(distances == 0, axis=1)[:, None])
            & (squares[:, -1:] > _LEAST_FLATTENING**2 * squares[:, :-1])
        )
    return np.asarray(found.any(axis=1))
