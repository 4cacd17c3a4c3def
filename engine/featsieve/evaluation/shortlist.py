"""The order of `archive.Entry`, for whole batches."""

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.evaluation.ties import round_into
from featsieve.types import Floats, Ints

_SHORTLIST_CELLS = 1 << 17
"""Removing one of thousands of features moves J so little that most removals would be within the margin."""


_round = kernel(round_into)


def rounded_scores(scores: Floats) -> tuple[Floats, int]:
    """Scores to ten significant digits, with FAILED for NaN, and how many failed."""
    rounded = np.empty(len(scores))
    return rounded, _round(scores, rounded)


def shortlist(rounded: Floats, relevance: Floats, size: int, count: int, margin: float) -> Ints:
    """Of subsets of one size, those that could be among the best `count` once scored afresh."""
    if len(rounded) <= count:
        return np.arange(len(rounded))
    longest = count + _SHORTLIST_CELLS // (size + 1)
    order = np.lexsort((-relevance, -rounded))[:longest]
    last = order[count - 1]
    scores = rounded[order]
    if margin:
        return order.compress(scores >= rounded[last] - margin * abs(rounded[last]))
    wins_tie = (scores == rounded[last]) & (relevance[order] >= relevance[last])
    return order.compress((scores > rounded[last]) | wins_tie)
