"""The best split of a node's rows on one column, by the fall in squared error or in Gini impurity.

A column is ranked once. A node's rows are then counted by rank, and a bit set gives the ranks that it holds in order.
So nothing is sorted, and a node costs time in proportion to its rows, however many or few values the column has.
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


class Targets(NamedTuple):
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
    ranks: Indices
    """The ranks that the node holds, ascending."""
    totals: Floats
    """By class: the node's weight."""
    left: Floats

    @staticmethod
    def empty(rows: int, classes: int) -> "Counters":
        heads, links, ranks = np.full((3, rows), _END)
        words = np.zeros(rows // 32 + 64, np.uint64)
        return Counters(np.zeros(4 * rows), heads, links, words, ranks, np.zeros(classes), np.zeros(classes))


class Node(NamedTuple):
    weight: float
    mean: float
    """The mean target, or with many classes the sum of their squared weights."""
    least_leaf: int
    tolerance: float
    """What a split must gain over the best so far to replace it, so that rounding never settles a tie."""


@inline
def _count(targets: Targets, ranks: Indices, row: Any, counters: Counters, many: bool) -> Any:
    rank = np.uint64(ranks[row])
    if many:
        counters.links[row], counters.heads[rank] = counters.heads[rank], row
    else:
        weight, place = targets.weights[row], rank << np.uint64(2)
        counters.sums[place] += weight
        counters.sums[place + _ONE] += weight * targets.numbers[row]
        counters.sums[place + np.uint64(2)] += 1.0
    return rank


@inline
def count_ranks(targets: Targets, ranks: Indices, distinct: int, rows: Indices, counters: Counters, many: bool) -> int:
    """Fill the counters for a column with so many distinct values. Returns how many of them the node holds."""
    words, occupied, span, held = counters.words, np.uint64(0), 0, 0
    if distinct <= 64:
        for row in rows:
            occupied |= _ONE << _count(targets, ranks, row, counters, many)
        words[0], occupied = occupied, _ONE
    else:
        # Each bit of `occupied` stands for 2**span words.
        while 4096 << span < distinct:
            span += 1
        for row in rows:
            rank = _count(targets, ranks, row, counters, many)
            words[rank >> np.uint64(6)] |= _ONE << (rank & np.uint64(63))
            occupied |= _ONE << (rank >> np.uint64(6 + span))
    while occupied:
        first = np.int64(trailing_zeros(occupied)) << span
        occupied &= occupied - _ONE
        for word in range(first, first + (1 << span)):
            bits, words[np.uint64(word)] = words[np.uint64(word)], 0
            while bits:
                counters.ranks[np.uint64(held)] = 64 * word + np.int64(trailing_zeros(bits))
                bits, held = bits & (bits - _ONE), held + 1
    return held


@inline
def best_for_numbers(counters: Counters, held: int, rows: int, node: Node, best: float) -> tuple[float, int]:
    """The gain that beats `best`, and how many of the held ranks go left; or `best` and 0. It clears the counters."""
    sums, weight, excess, count, cut = counters.sums, 0.0, 0.0, 0.0, 0
    bar = (best + node.tolerance) / node.weight
    for place in range(held):
        at = np.uint64(counters.ranks[np.uint64(place)]) << np.uint64(2)
        weight += sums[at]
        excess += sums[at + _ONE] - sums[at] * node.mean
        count += sums[at + np.uint64(2)]
        sums[at] = sums[at + _ONE] = sums[at + np.uint64(2)] = 0.0
        product = weight * (node.weight - weight)
        if excess * excess > bar * product and node.least_leaf <= count <= rows - node.least_leaf and product > 0:
            best, cut = excess * excess / product * node.weight, place + 1
            bar = (best + node.tolerance) / node.weight
    return best, cut


@inline
def best_for_classes(
    targets: Targets, counters: Counters, held: int, rows: int, node: Node, best: float
) -> tuple[float, int]:
    """As `best_for_numbers`."""
    left, weight, squares, crossed, count, cut = counters.left, 0.0, 0.0, 0.0, 0, 0
    for label in range(len(left)):
        left[label] = 0.0
    unsplit = node.mean / node.weight
    for place in range(held):
        rank = counters.ranks[np.uint64(place)]
        row, counters.heads[rank] = counters.heads[rank], _END
        while row != _END:
            own, label = targets.weights[row], targets.classes[row]
            squares += own * (2 * left[label] + own)
            crossed += own * counters.totals[label]
            left[label] += own
            row, weight, count = counters.links[row], weight + own, count + 1
        product = weight * (node.weight - weight)
        purity = squares * (node.weight - weight) + (node.mean - 2 * crossed + squares) * weight
        allowed = node.least_leaf <= count <= rows - node.least_leaf and product > 0
        if purity > (best + unsplit + node.tolerance) * product and allowed:
            best, cut = purity / product - unsplit, place + 1
    return best, cut
