"""Sequential minimal optimisation for two classes (Platt 1998), choosing each pair of rows by the second-order rule of
Fan, Chen and Lin (2005), as libsvm does.

A row's coefficient is its multiplier times its sign, so it lies in [0, C] for the first class and [-C, 0] for the
other. Its slack is its sign less the decision so far. Kernel rows are computed when first needed, and cached.
"""

import math
from typing import NamedTuple

from featsieve.compiled.arithmetic import LANE_NUMBERS, exp, fill
from featsieve.compiled.jit import inline, subroutine
from featsieve.compiled.lanes import WIDTH, Lanes, fma, greatest, load, maximum, spread, store, where_less
from featsieve.types import Floats, Ints

BLOCK = 4 * WIDTH
"""Four sums at once keep the processor's multipliers busy."""
_TOLERANCE = 1e-3
"""scikit-learn's `tol`."""
_LEAST_CURVATURE = 1e-12
"""libsvm's tau, which stands in for a curvature that is not positive."""
_LEAST_EXPONENT = -80.0
"""The exp of anything smaller would be subnormal in the cache, and slow."""
_BARRED = 1e300
"""Subtracted in place of a row that is at its bound, so that it cannot be chosen."""


class Dual(NamedTuple):
    """One pair of classes. Each array is padded to whole blocks with rows whose bounds are both 0."""

    points: Floats
    """Flat: the subset's columns x rows."""
    coefficients: Floats
    lower: Floats
    upper: Floats
    slack: Floats
    own_kernel: Floats
    """The kernel of each row with itself."""
    cache: Floats
    """Flat, in single precision as libsvm's is."""
    cached: Ints
    """The row that each slot of the cache holds."""


@subroutine
def kernel_row(points: Floats, rows: int, point: Floats, gamma: float, target: Floats) -> None:
    """The kernel between `point` and each of `points`: linear where gamma is 0, else RBF."""
    for start in range(0, rows, BLOCK):
        # The block's four sums are a to d, and its four groups of cells e to h.
        a = b = c = d = spread(0.0)
        for column in range(len(point)):
            at = column * rows + start
            value = point[column]
            e, f = load(points, at), load(points, at + WIDTH)
            g, h = load(points, at + 2 * WIDTH), load(points, at + 3 * WIDTH)
            if gamma:
                e, f, g, h = e - value, f - value, g - value, h - value
                a, b, c, d = fma(e, e, a), fma(f, f, b), fma(g, g, c), fma(h, h, d)
            else:
                a, b, c, d = fma(e, value, a), fma(f, value, b), fma(g, value, c), fma(h, value, d)
        if gamma:
            a, b, c, d = _decayed(a, gamma), _decayed(b, gamma), _decayed(c, gamma), _decayed(d, gamma)
        for place, values in enumerate((a, b, c, d)):
            store(target, start + place * WIDTH, values)


@inline
def _decayed(squares: Lanes, gamma: float) -> Lanes:
    return exp(maximum(squares * -gamma, _LEAST_EXPONENT))


@inline
def _slot_count(dual: Dual, rows: int) -> int:
    """How many rows of the kernel the cache holds, besides the one in its spare last slot."""
    return min(len(dual.cache) // rows - 1, rows)


@subroutine
def _cached_at(dual: Dual, rows: int, row: int, spared: int, point: Floats, gamma: float) -> int:
    """Where a row of the kernel starts. It never evicts the row `spared`: the last slot is kept for that clash."""
    slots = _slot_count(dual, rows)
    slot = row % slots
    if dual.cached[slot] == spared and spared != row:
        slot = slots
    if dual.cached[slot] != row:
        dual.cached[slot] = row
        for column in range(len(point)):
            point[column] = dual.points[column * rows + row]
        kernel_row(dual.points, rows, point, gamma, dual.cache[slot * rows :])
    return int(slot * rows)


@inline
def _best_of(values: Lanes, places: Lanes) -> tuple[float, int]:
    """The greatest value, and the last row that has it."""
    best = greatest(values)
    rows = places + load(LANE_NUMBERS, 0)
    return best, int(greatest(where_less(values, best, -1.0, rows)))


@inline
def _choose_first(dual: Dual, rows: int, first_row: Floats, second_row: Floats, step: float) -> tuple[float, int]:
    """Bring the slacks up to date with the last step. Returns the highest slack that can rise, and its row."""
    best = spread(-_BARRED)
    best_places = spread(0.0)
    place = spread(0.0)
    for at in range(0, rows, WIDTH):
        slacks = fma(load(second_row, at) - load(first_row, at), step, load(dual.slack, at))
        store(dual.slack, at, slacks)
        rising = where_less(load(dual.coefficients, at), load(dual.upper, at), slacks, -_BARRED)
        best_places = where_less(rising, best, best_places, place)
        best = maximum(best, rising)
        place += WIDTH
    return _best_of(best, best_places)


@inline
def _choose_second(dual: Dual, rows: int, first: int, first_row: Floats, highest: float) -> tuple[float, int]:
    """Of the rows that can fall: the lowest slack, and the row that would gain most together with `first`."""
    best = spread(0.0)
    best_places = spread(0.0)
    place = spread(0.0)
    widest = spread(-_BARRED)
    for at in range(0, rows, WIDTH):
        gap = where_less(load(dual.lower, at), load(dual.coefficients, at), highest - load(dual.slack, at), -_BARRED)
        widest = maximum(widest, gap)
        gap = maximum(gap, 0.0)
        curvature = fma(load(first_row, at), -2.0, load(dual.own_kernel, at) + dual.own_kernel[first])
        gain = gap * gap / maximum(curvature, _LEAST_CURVATURE)
        best_places = where_less(gain, best, best_places, place)
        best = maximum(best, gain)
        place += WIDTH
    _, second = _best_of(best, best_places)
    return highest - greatest(widest), second


@inline
def _take_step(dual: Dual, first: int, second: int, between: float, highest: float) -> float:
    """Move as much from the second's coefficient to the first's as pays. `between` is the kernel of the two."""
    coefficients = dual.coefficients
    curvature = max(dual.own_kernel[first] + dual.own_kernel[second] - 2 * between, _LEAST_CURVATURE)
    room_up = dual.upper[first] - coefficients[first]
    room_down = coefficients[second] - dual.lower[second]
    step = min((highest - dual.slack[second]) / curvature, room_up, room_down)
    # A coefficient that reaches its bound is set to it exactly.
    coefficients[first] = dual.upper[first] if step == room_up else coefficients[first] + step
    coefficients[second] = dual.lower[second] if step == room_down else coefficients[second] - step
    return float(step)


@inline
def _intercept(dual: Dual, rows: int, highest: float, lowest: float) -> float:
    """The mean slack of the rows on the margin; with none, the middle of the range that the others allow."""
    on_margin = 0
    slacks = 0.0
    for row in range(rows):
        if dual.lower[row] < dual.coefficients[row] < dual.upper[row]:
            on_margin += 1
            slacks += dual.slack[row]
    return slacks / on_margin if on_margin else (highest + lowest) / 2


@subroutine
def solve(dual: Dual, rows: int, point: Floats, gamma: float, rounds: int) -> float:
    """Go on optimising the coefficients. Returns the decision function's constant, or NaN if `rounds` were too few."""
    # The first round has no step to account for, so it reads zeros in the spare slot.
    spare = _slot_count(dual, rows)
    dual.cached[spare] = -1
    first_row = second_row = dual.cache[spare * rows :]
    fill(first_row, 0.0, rows)
    step = 0.0
    for turn in range(rounds + 1):
        highest, first = _choose_first(dual, rows, first_row, second_row, step)
        if turn == rounds:
            break
        first_row = dual.cache[_cached_at(dual, rows, first, rows, point, gamma) :]
        lowest, second = _choose_second(dual, rows, first, first_row, highest)
        if not highest - lowest >= _TOLERANCE:
            return _intercept(dual, rows, highest, lowest)
        second_row = dual.cache[_cached_at(dual, rows, second, first, point, gamma) :]
        step = _take_step(dual, first, second, first_row[second], highest)
    return math.nan
