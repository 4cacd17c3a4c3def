"""When two scores count as equal. The evaluator compiles this rule, and the report calls it as it is."""

import math

import numpy as np

from featsieve.types import Floats

FAILED = -1e300
"""The score of a subset that could not be scored. It is finite so that searches can do arithmetic on it."""
DIGITS = 10
"""Scores that agree to so many digits differ only by rounding."""
_LEAST_MAGNITUDE = 1e-250
"""Keeps the scale of a score near 0 finite."""


def round_into(scores: Floats, rounded: Floats) -> int:
    """Write each score to `DIGITS` significant digits, or FAILED for NaN. Returns how many failed."""
    failures = 0
    # The decade that the last score lay in, which the next is likely to share. At first it is empty.
    low = 1.0
    high = 0.0
    scale = 1.0
    for i, score in enumerate(scores):
        if math.isnan(score):
            rounded[i] = FAILED
            failures += 1
            continue
        if not low <= abs(score) < high:
            exponent = math.floor(math.log10(max(abs(score), _LEAST_MAGNITUDE)))
            low = 10.0**exponent
            high = 10.0 ** (exponent + 1)
            scale = 10.0 ** (DIGITS - 1 - exponent)
        rounded[i] = np.rint(score * scale) / scale
    return failures


def tied(score: float, other: float) -> bool:
    """Whether two scores are equal to `DIGITS` digits."""
    pair = np.array([score, other])
    round_into(pair, pair)
    return bool(pair[0] == pair[1])
