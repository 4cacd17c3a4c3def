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
_LOG_SERIES = tuple(2 / power for power in range(17, 0, -2))
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float64)


def aligned_zeros(*shape: int, dtype: type = np.float64) -> Floats:
    """Zeros that start on a cache line, so that no whole group of lanes straddles two."""
    count = math.prod(shape)
    room: Floats = np.zeros(count + 16, dtype)
    skip = -room.ctypes.data % 64 // room.itemsize
    return room[skip : skip + count].reshape(shape)


@inline
def exp(x: Lanes) -> Lanes:
    x = minimum(maximum(x, -700.0), 700.0)
    doublings = nearest_whole(x * (1 / _LN2))
    rest = fma(doublings, -_LN2, x)
    series = spread(_EXP_SERIES[0])
    for term in _EXP_SERIES[1:]:
        series = fma(series, rest, term)
    return series * power_of_two(doublings)


@inline
def log(x: Lanes) -> Lanes:
    """For positive x only."""
    doublings = nearest_exponent(x)
    rest = x * power_of_two(0.0 - doublings)
    ratio = (rest - 1.0) / (rest + 1.0)
    series = spread(_LOG_SERIES[0])
    for term in _LOG_SERIES[1:]:
        series = fma(series, ratio * ratio, term)
    return fma(doublings, _LN2, series * ratio)


@inline
def dot(a: Floats, b: Floats, count: int) -> float:
    whole = count - count % WIDTH
    result = 0.0
    if whole:
        even, odd = spread(0.0), spread(0.0)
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
