"""Sequential minimal optimisation for two classes, choosing each pair of rows by Fan, Chen and Lin's second-order rule.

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
_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12
_BARRED = 1e300


class Dual(NamedTuple):
    """Each array is padded to whole blocks with rows whose bounds are both 0."""

    points: Floats
    """Flat: the subset's columns x rows."""
    coefficients: Floats
    lower: Floats
    upper: Floats
    slack: Floats
    own_kernel: Floats
    cache: Floats
    """Flat, in single precision as libsvm's is."""
    cached: Ints
    """The row that each slot of the cache holds."""


@subroutine
def kernel_row(points: Floats, rows: int, point: Floats, gamma: float, target: Floats) -> None:
    """The kernel between `point` and each of `points`: linear where gamma is 0, else RBF."""
    for start in range(0, rows, BLOCK):
        a = b = c = d = spread(0.0)
        for column in range(len(point)):
            at, value = column * rows + start, point[column]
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
    return exp(maximum(squares * -gamma, -80.0))  # Anything smaller would be subnormal in the cache, and slow.


@subroutine
def _cached_at(dual: Dual, rows: int, row: int, spared: int, point: Floats, gamma: float) -> int:
    """Where a row of the kernel starts. It never evicts the row `spared`: the last slot is kept for that clash."""
    slots = min(len(dual.cache) // rows - 1, rows)
    slot = row % slots
    if dual.cached[slot] == spared != row:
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
    return best, int(greatest(where_less(values, best, -1.0, places + load(LANE_NUMBERS, 0))))


@subroutine
def solve(dual: Dual, rows: int, point: Floats, gamma: float, rounds: int) -> float:
    """Go on optimising the coefficients. Returns the decision function's constant, or NaN if `rounds` were too few."""
    coefficients, lower, upper, slack = dual.coefficients, dual.lower, dual.upper, dual.slack
    spare = min(len(dual.cache) // rows - 1, rows)
    first_row = second_row = dual.cache[spare * rows :]
    dual.cached[spare] = -1
    fill(first_row, 0.0, rows)
    step, highest, lowest = 0.0, 0.0, 0.0
    for turn in range(rounds + 1):
        best, places, place = spread(-_BARRED), spread(0.0), spread(0.0)
        for at in range(0, rows, WIDTH):
            slacks = fma(load(second_row, at) - load(first_row, at), step, load(slack, at))
            store(slack, at, slacks)
            rising = where_less(load(coefficients, at), load(upper, at), slacks, -_BARRED)
            places, best = where_less(rising, best, places, place), maximum(best, rising)
            place += WIDTH
        if turn == rounds:
            return math.nan
        highest, first = _best_of(best, places)
        first_row = dual.cache[_cached_at(dual, rows, first, rows, point, gamma) :]

        best, widest, place = spread(0.0), spread(-_BARRED), spread(0.0)
        for at in range(0, rows, WIDTH):
            gap = where_less(load(lower, at), load(coefficients, at), highest - load(slack, at), -_BARRED)
            widest, gap = maximum(widest, gap), maximum(gap, 0.0)
            curvature = fma(load(first_row, at), -2.0, load(dual.own_kernel, at) + dual.own_kernel[first])
            gain = gap * gap / maximum(curvature, _LEAST_CURVATURE)
            places, best = where_less(gain, best, places, place), maximum(best, gain)
            place += WIDTH
        lowest = highest - greatest(widest)
        if not highest - lowest >= _TOLERANCE:
            break
        second = _best_of(best, places)[1]
        second_row = dual.cache[_cached_at(dual, rows, second, first, point, gamma) :]

        bend = max(dual.own_kernel[first] + dual.own_kernel[second] - 2 * first_row[second], _LEAST_CURVATURE)
        room_up, room_down = upper[first] - coefficients[first], coefficients[second] - lower[second]
        step = min((highest - slack[second]) / bend, room_up, room_down)
        coefficients[first] = upper[first] if step == room_up else coefficients[first] + step
        coefficients[second] = lower[second] if step == room_down else coefficients[second] - step
    on_margin, slacks_there = 0, 0.0
    for row in range(rows):
        if lower[row] < coefficients[row] < upper[row]:
            on_margin, slacks_there = on_margin + 1, slacks_there + slack[row]
    return slacks_there / on_margin if on_margin else (highest + lowest) / 2
