"""Small numerical routines on lanes and on contiguous arrays."""

import math

import numpy as np

from featsieve.compiled.jit import inline
from featsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    fma,
    load,
    maximum,
    minimum,
    nearest_exponent,
    nearest_whole,
    power_of_two,
    spread,
    store,
    total,
)
from featsieve.types import Floats, Ints

_LN2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
"""Taylor's series, highest power first. It is good to 14 digits within ln(2) / 2 of 0."""
_LOG_SERIES = tuple(2 / power for power in range(17, 0, -2))
"""The series of 2 atanh(r) / r in r squared, likewise."""
_WIDEST_EXPONENT = 700.0
"""exp overflows a little beyond this."""
_CACHE_LINE_BYTES = 64
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float64)


def aligned_zeros(*shape: int, dtype: type = np.float64) -> Floats:
    """Zeros that start on a cache line, so that no whole group of lanes straddles two."""
    count = math.prod(shape)
    buffer: Floats = np.zeros(count + _CACHE_LINE_BYTES // 4, dtype)  # No float has under four bytes.
    skip = -buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[skip : skip + count].reshape(shape)


@inline
def exp(x: Lanes) -> Lanes:
    """2^n exp(x - n ln 2), with the second factor by its series. x is clamped, so NaN does not come through."""
    x = minimum(maximum(x, -_WIDEST_EXPONENT), _WIDEST_EXPONENT)
    doublings = nearest_whole(x * (1 / _LN2))
    rest = fma(doublings, -_LN2, x)
    series = spread(_EXP_SERIES[0])
    for term in _EXP_SERIES[1:]:
        series = fma(series, rest, term)
    return series * power_of_two(doublings)


@inline
def log(x: Lanes) -> Lanes:
    """n ln 2 + 2 atanh((m - 1) / (m + 1)), where x is 2^n m. For positive x only."""
    doublings = nearest_exponent(x)
    rest = x * power_of_two(0.0 - doublings)
    ratio = (rest - 1.0) / (rest + 1.0)
    series = spread(_LOG_SERIES[0])
    for term in _LOG_SERIES[1:]:
        series = fma(series, ratio * ratio, term)
    return fma(doublings, _LN2, series * ratio)


@inline
def dot(a: Floats, b: Floats, count: int) -> float:
    """Of the first `count` entries. Two sums take turns, so that neither waits for its last addition."""
    whole = count - count % WIDTH
    result = 0.0
    if whole:
        even = spread(0.0)
        odd = spread(0.0)
        for i in range(0, whole - WIDTH, 2 * WIDTH):
            even = fma(load(a, i), load(b, i), even)
            odd = fma(load(a, i + WIDTH), load(b, i + WIDTH), odd)
        if whole % (2 * WIDTH):
            even = fma(load(a, whole - WIDTH), load(b, whole - WIDTH), even)
        result = total(even + odd)
    for i in range(whole, count):
        result += a[i] * b[i]
    return result


@inline
def add_scaled(target: Floats, factor: float, source: Floats, count: int) -> None:
    """target += factor * source, for the first `count` entries."""
    whole = count - count % WIDTH
    for i in range(0, whole, WIDTH):
        store(target, i, fma(load(source, i), factor, load(target, i)))
    for i in range(whole, count):
        target[i] += factor * source[i]


@inline
def copy(target: Floats, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inline
def fill(target: Floats, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


@inline
def length_of(subset: Ints) -> int:
    """The length of a row of columns whose padding comes last."""
    length = 0
    while length < len(subset) and subset[length] >= 0:
        length += 1
    return length
