"""Random numbers that follow from a key and a counter, with no state to keep: SplitMix64 (Steele, Lea and Flood 2014).

The constants and shifts are the published ones.
"""

from typing import Any

import numpy as np

from featsieve.compiled.jit import inline


@inline
def random_word(key: int, number: int) -> Any:
    """The `number`th 64 random bits that follow from `key`. They can serve as a key in turn."""
    bits = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inline
def random_below(word: int, count: int) -> int:
    """A whole number from 0 up to `count`, from the word's upper half, without a division."""
    upper_half = word >> 32 & 0xFFFFFFFF
    return (upper_half * count) >> 32
