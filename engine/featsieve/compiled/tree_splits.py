"""The best split of a node's rows on one column, by the fall in squared error or in Gini impurity (Breiman, Friedman,
Olshen and Stone, Classification and Regression Trees, 1984).

A column is ranked once. A node's rows are then counted by rank, and a bit set gives the ranks that it holds in order.
So nothing is sorted, and a node costs time in proportion to its rows, however many or few values the column has.

Indices are made unsigned throughout, which spares each the check for a negative one.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from featsieve.compiled.jit import inline
from featsieve.types import Floats

Indices = NDArray[np.uint32]
_ONE = np.uint64(1)
_END = np.uint32(2**32 - 1)
_WORD_BITS = 64
_WORD_SHIFT = 6
# Each rank has four places in `Counters.sums`, so that a shift finds them. The first is its weight.
_SUMS_SHIFT = np.uint64(2)
_WEIGHTED_TARGET = np.uint64(1)
_ROW_COUNT = np.uint64(2)


class Responses(NamedTuple):
    """What a tree is fitted to, by training row."""

    weights: Floats
    numbers: Floats
    """Each row's target. Two classes are 0 and 1, whose squared error is half their Gini impurity."""
    classes: Indices
    """Each row's class where there are more than two. Otherwise empty."""


class Counters(NamedTuple):
    """Working arrays. Between columns, `sums` and `words` hold zeros and `heads` holds end marks."""

    sums: Floats
    """By rank: the weight, the weighted target, the rows, and padding."""
    heads: Indices
    """By rank: the first of its rows, each of which names the next in `links`."""
    links: Indices
    words: NDArray[np.uint64]
    """A bit for each rank that the node holds."""
    ranks: Indices
    """The ranks that the node holds, ascending."""
    totals: Floats
    """By class: the node's weight."""
    left: Floats
    """By class: the weight to the left of the split that is being tried."""

    @staticmethod
    def empty(rows: int, classes: int) -> "Counters":
        heads, links, ranks = np.full((3, rows), _END)
        return Counters(
            sums=np.zeros(4 * rows),
            heads=heads,
            links=links,
            # Words are scanned in whole runs, which can end as far again beyond the last rank.
            words=np.zeros(2 * rows // _WORD_BITS + _WORD_BITS, np.uint64),
            ranks=ranks,
            totals=np.zeros(classes),
            left=np.zeros(classes),
        )


class Node(NamedTuple):
    """The totals of a node's rows, and what a split of them must meet."""

    weight: float
    mean: float
    """The mean target, or with many classes the sum of their squared weights."""
    least_leaf: int
    tolerance: float
    """What a split must gain over the best so far to replace it, so that rounding never settles a tie."""


@inline
def _count(responses: Responses, ranks: Indices, row: Any, counters: Counters, multiclass: bool) -> Any:
    """Enter one row under its rank, and return that."""
    rank = np.uint64(ranks[row])
    if multiclass:
        counters.links[row] = counters.heads[rank]
        counters.heads[rank] = row
    else:
        weight = responses.weights[row]
        at = rank << _SUMS_SHIFT
        counters.sums[at] += weight
        counters.sums[at + _WEIGHTED_TARGET] += weight * responses.numbers[row]
        counters.sums[at + _ROW_COUNT] += 1.0
    return rank


@inline
def count_ranks(
    responses: Responses, ranks: Indices, distinct: int, rows: Indices, counters: Counters, multiclass: bool
) -> int:
    """Fill the counters for a column with so many distinct values. Returns how many of them the node holds."""
    words = counters.words
    # Each bit of `occupied` stands for a run of 2**span words.
    occupied = np.uint64(0)
    span = 0
    if distinct <= _WORD_BITS:
        only_word = np.uint64(0)
        for row in rows:
            only_word |= _ONE << _count(responses, ranks, row, counters, multiclass)
        words[0] = only_word
        occupied = _ONE
    else:
        while (_WORD_BITS * _WORD_BITS) << span < distinct:
            span += 1
        for row in rows:
            rank = _count(responses, ranks, row, counters, multiclass)
            words[rank >> np.uint64(_WORD_SHIFT)] |= _ONE << (rank & np.uint64(_WORD_BITS - 1))
            occupied |= _ONE << (rank >> np.uint64(_WORD_SHIFT + span))
    held = 0
    while occupied:
        first = np.int64(trailing_zeros(occupied)) << span
        occupied &= occupied - _ONE  # Clears the lowest bit.
        for word in range(first, first + (1 << span)):
            bits = words[np.uint64(word)]
            words[np.uint64(word)] = 0
            while bits:
                counters.ranks[np.uint64(held)] = _WORD_BITS * word + np.int64(trailing_zeros(bits))
                bits &= bits - _ONE
                held += 1
    return held


@inline
def best_for_numbers(counters: Counters, held: int, rows: int, node: Node, best: float) -> tuple[float, int]:
    """The gain that beats `best`, and how many of the held ranks go left; or `best` and 0. It clears the counters.

    The gain is the left side's excess over the node's mean, squared, times the node's weight over both sides' weights.
    """
    sums = counters.sums
    weight = 0.0
    excess = 0.0
    count = 0.0
    cut = 0
    bar = (best + node.tolerance) / node.weight
    for place in range(held):
        at = np.uint64(counters.ranks[np.uint64(place)]) << _SUMS_SHIFT
        weight += sums[at]
        excess += sums[at + _WEIGHTED_TARGET] - sums[at] * node.mean
        count += sums[at + _ROW_COUNT]
        sums[at] = sums[at + _WEIGHTED_TARGET] = sums[at + _ROW_COUNT] = 0.0
        product = weight * (node.weight - weight)
        # Multiplied out, so that only a new best costs a division.
        if excess * excess > bar * product and node.least_leaf <= count <= rows - node.least_leaf and product > 0:
            best = excess * excess / product * node.weight
            cut = place + 1
            bar = (best + node.tolerance) / node.weight
    return best, cut


@inline
def best_for_classes(
    responses: Responses, counters: Counters, held: int, rows: int, node: Node, best: float
) -> tuple[float, int]:
    """As `best_for_numbers`. A side's purity is the sum of its classes' squared weights, over its own weight."""
    left = counters.left
    for label in range(len(left)):
        left[label] = 0.0
    weight = 0.0
    left_squares = 0.0
    left_times_totals = 0.0
    count = 0
    cut = 0
    unsplit = node.mean / node.weight
    for place in range(held):
        rank = counters.ranks[np.uint64(place)]
        row = counters.heads[rank]
        counters.heads[rank] = _END
        while row != _END:
            own = responses.weights[row]
            label = responses.classes[row]
            left_squares += own * (2 * left[label] + own)
            left_times_totals += own * counters.totals[label]
            left[label] += own
            weight += own
            count += 1
            row = counters.links[row]
        right_squares = node.mean - 2 * left_times_totals + left_squares
        product = weight * (node.weight - weight)
        purity = left_squares * (node.weight - weight) + right_squares * weight
        allowed = node.least_leaf <= count <= rows - node.least_leaf and product > 0
        if purity > (best + unsplit + node.tolerance) * product and allowed:
            best = purity / product - unsplit
            cut = place + 1
    return best, cut
