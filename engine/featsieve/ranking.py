"""The order of `archive.Entry`, for whole batches."""

import math

import numpy as np

from featsieve.archive import DIGITS, FAILED
from featsieve.compiled.jit import kernel
from featsieve.types import Floats, Ints

_SHORTLIST_CELLS = 1 << 17
"""Removing one of thousands of features moves J so little that most removals would be within the margin."""


@kernel
def _round(scores: Floats, levels: Floats) -> int:
    failures, low, high, scale = 0, 1.0, 0.0, 1.0
    for i, score in enumerate(scores):
        if math.isnan(score):
            levels[i] = FAILED
            failures += 1
            continue
        if not low <= abs(score) < high:
            exponent = math.floor(math.log10(max(abs(score), 1e-250)))
            low, high, scale = 10.0**exponent, 10.0 ** (exponent + 1), 10.0 ** (DIGITS - 1 - exponent)
        levels[i] = np.rint(score * scale) / scale
    return failures


def levels_of(scores: Floats) -> tuple[Floats, int]:
    """Scores to ten significant digits, with FAILED for NaN, and how many failed."""
    levels = np.empty(len(scores))
    return levels, _round(scores, levels)


def shortlist(levels: Floats, relevance: Floats, size: int, count: int, margin: float) -> Ints:
    """Of subsets of one size, those that could be among the best `count` once scored afresh."""
    if len(levels) <= count:
        return np.arange(len(levels))
    order = np.lexsort((-relevance, -levels))[: count + _SHORTLIST_CELLS // (size + 1)]
    levels, relevance, last = levels[order], relevance[order], count - 1
    if margin:
        return order.compress(levels >= levels[last] - margin * abs(levels[last]))
    return order.compress((levels > levels[last]) | ((levels == levels[last]) & (relevance >= relevance[last])))
