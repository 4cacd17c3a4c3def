"""Grows one tree, leaf by leaf, from histograms of binned columns (Ke et al., LightGBM, 2017).

A row's gradient and hessian are rounded to whole numbers and packed into one word, as in quantised training (Shi et
al., 2022). Adding a row to a histogram is then one addition, and the sums are exact, so a node's histogram is its
parent's less its sibling's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.compiled.jit import inline, subroutine
from featsieve.types import Floats, Ints

Codes = NDArray[np.uint8]
Indices = NDArray[np.uint32]
Singles = NDArray[np.float32]

HALF_WORD = 32
"""A packed word has the gradient above this many bits, and the hessian in them."""


class SplitRule(NamedTuple):
    """How a split is rated, in the units of the rounded gradients and hessians."""

    least_hessian: float
    penalty: float
    to_loss: float
    """What turns a gain into the units of the loss."""


class Leaves(NamedTuple):
    """A tree as it grows. Each array has one entry for each leaf."""

    starts: Ints
    """Leaf i holds `rows[starts[i] : stops[i]]`."""
    stops: Ints
    test_starts: Ints
    test_stops: Ints
    totals: Ints
    """The sum of its rows' packed words."""
    gains: Floats
    """Of its best split, which is at these `columns` and `cuts`. 0 where it has none."""
    columns: Ints
    cuts: Ints
    histograms: Ints
    """Leaves x bins x the tree's columns."""


class Scratch(NamedTuple):
    """A tree's working arrays."""

    rows: Indices
    test_rows: Indices
    spare: Indices
    words: Ints
    """Each training row's packed gradient and hessian."""
    running: Ints
    best_scores: Singles
    leaves: Leaves

    @staticmethod
    def empty(rows: int, test_rows: int, leaves: int, bins: int, columns: int) -> "Scratch":
        starts, stops, test_starts, test_stops, totals, split_columns, cuts = np.zeros((7, leaves), np.int64)
        histograms = np.empty((leaves, bins, columns), np.int64)
        return Scratch(
            rows=np.empty(rows, np.uint32),
            test_rows=np.empty(test_rows, np.uint32),
            spare=np.empty(max(rows, test_rows) + 1, np.uint32),
            words=np.empty(rows, np.int64),
            running=np.empty(columns, np.int64),
            best_scores=np.empty(columns, np.float32),
            leaves=Leaves(
                starts, stops, test_starts, test_stops, totals, np.zeros(leaves), split_columns, cuts, histograms
            ),
        )


@inline
def _fill_histogram(codes: Codes, rows: Indices, words: Ints, histogram: Ints) -> None:
    bins, columns = histogram.shape
    for code in range(bins):
        for column in range(columns):
            histogram[code, column] = 0
    # Two rows at a time keep more of the processor's units busy. Unsigned indices spare Numba a test for negatives.
    for place in range(0, len(rows) - 1, 2):
        first = codes[rows[place]]
        second = codes[rows[place + 1]]
        first_word = words[rows[place]]
        second_word = words[rows[place + 1]]
        for column in range(np.uint64(columns)):
            histogram[first[column], column] += first_word
            histogram[second[column], column] += second_word
    if len(rows) % 2:
        last = rows[len(rows) - 1]
        for column in range(np.uint64(columns)):
            histogram[codes[last, column], column] += words[last]


@inline
def _score(word: int, penalty: np.float32) -> np.float32:
    """G² / (H + penalty), which is twice the loss that a leaf's Newton step removes."""
    gradient = np.float32(np.int32(word >> HALF_WORD))
    return gradient * gradient / (np.float32(np.int32(word)) + penalty)


@inline
def _split_score(left: int, total: int, least_hessian: np.int32, penalty: np.float32) -> np.float32:
    right = total - left
    allowed = (np.int32(left) >= least_hessian) & (np.int32(right) >= least_hessian)
    score = _score(left, penalty) + _score(right, penalty)
    return score if allowed else np.float32(0)


@inline
def _find_split(leaf: int, rule: SplitRule, scratch: Scratch) -> None:
    leaves = scratch.leaves
    histogram = leaves.histograms[leaf]
    total = leaves.totals[leaf]
    least_hessian = np.int32(rule.least_hessian)
    penalty = np.float32(rule.penalty)
    running = scratch.running
    best_scores = scratch.best_scores
    leaves.gains[leaf] = 0.0
    if np.int32(total) < 2 * rule.least_hessian:
        return

    # All the columns are scanned side by side, which vectorises. Only the best is scanned again, for its cut.
    for column in range(len(running)):
        running[column] = 0
        best_scores[column] = 0
    for code in range(len(histogram) - 1):
        counts = histogram[code]
        for column in range(len(running)):
            left = running[column] + counts[column]
            running[column] = left
            score = _split_score(left, total, least_hessian, penalty)
            best_scores[column] = score if score > best_scores[column] else best_scores[column]
    best = 0
    for column in range(len(running)):
        if best_scores[column] > best_scores[best]:
            best = column

    gain = best_scores[best] - _score(total, penalty)
    if gain <= 0:
        return
    left = 0
    for code in range(len(histogram) - 1):
        left += histogram[code, best]
        if _split_score(left, total, least_hessian, penalty) == best_scores[best]:
            leaves.gains[leaf] = gain
            leaves.columns[leaf] = best
            leaves.cuts[leaf] = code
            return


@inline
def _partition(rows: Indices, codes: Codes, column: int, cut: int, spare: Indices) -> int:
    """Put the rows whose code is at most `cut` first, each side in its old order. Returns how many they are."""
    left = np.uint64(0)
    right = np.uint64(0)
    for row in rows:
        # Each row is written to both sides and counted on one, which avoids a branch.
        rows[left] = row
        spare[right] = row
        goes_left = np.uint64(codes[row, np.uint64(column)] <= cut)
        left += goes_left
        right += np.uint64(1) - goes_left
    for place in range(right):
        rows[left + np.uint64(place)] = spare[place]
    return int(np.int64(left))


@inline
def _split_rows(
    codes: Codes, leaf: int, new: int, rows: Indices, starts: Ints, stops: Ints, left_is_new: bool, scratch: Scratch
) -> None:
    start = starts[leaf]
    stop = stops[leaf]
    column = scratch.leaves.columns[leaf]
    middle = start + _partition(rows[start:stop], codes, column, scratch.leaves.cuts[leaf], scratch.spare)
    left = new if left_is_new else leaf
    right = leaf if left_is_new else new
    starts[left] = start
    stops[left] = middle
    starts[right] = middle
    stops[right] = stop


@inline
def _split(codes: Codes, test_codes: Codes, leaf: int, new: int, scratch: Scratch) -> None:
    """The lighter side becomes the leaf `new`, and the heavier keeps the leaf's place."""
    leaves = scratch.leaves
    left = 0
    for code in range(leaves.cuts[leaf] + 1):
        left += leaves.histograms[leaf, code, leaves.columns[leaf]]
    right = leaves.totals[leaf] - left
    left_is_new = bool(np.int32(left) <= np.int32(right))
    leaves.totals[new] = left if left_is_new else right
    leaves.totals[leaf] -= leaves.totals[new]
    _split_rows(codes, leaf, new, scratch.rows, leaves.starts, leaves.stops, left_is_new, scratch)
    _split_rows(test_codes, leaf, new, scratch.test_rows, leaves.test_starts, leaves.test_stops, left_is_new, scratch)


@inline
def _subtract(histogram: Ints, part: Ints) -> None:
    for code in range(len(histogram)):
        counts = histogram[code]
        taken = part[code]
        for column in range(len(counts)):
            counts[column] -= taken[column]


@subroutine
def grow(codes: Codes, test_codes: Codes, rule: SplitRule, gains: Floats, scratch: Scratch) -> int:
    """Grow a tree on rows x columns for `scratch.words`, and add each split's gain to its column's in `gains`.

    Returns how many leaves it has. The tree is never stored: the test rows go down it as it grows.
    """
    leaves = scratch.leaves
    total = 0
    for row in range(len(scratch.rows)):
        scratch.rows[row] = row
        total += scratch.words[row]
    for row in range(len(scratch.test_rows)):
        scratch.test_rows[row] = row
    leaves.starts[0] = 0
    leaves.stops[0] = len(scratch.rows)
    leaves.test_starts[0] = 0
    leaves.test_stops[0] = len(scratch.test_rows)
    leaves.totals[0] = total
    _fill_histogram(codes, scratch.rows, scratch.words, leaves.histograms[0])
    _find_split(0, rule, scratch)

    most = len(leaves.gains)
    for new in range(1, most):
        leaf = 0
        for other in range(new):
            if leaves.gains[other] > leaves.gains[leaf]:
                leaf = other
        if leaves.gains[leaf] == 0:
            return new
        gains[leaves.columns[leaf]] += leaves.gains[leaf] * rule.to_loss
        _split(codes, test_codes, leaf, new, scratch)
        if new + 1 < most:
            rows = scratch.rows[leaves.starts[new] : leaves.stops[new]]
            _fill_histogram(codes, rows, scratch.words, leaves.histograms[new])
            _subtract(leaves.histograms[leaf], leaves.histograms[new])
            _find_split(leaf, rule, scratch)
            _find_split(new, rule, scratch)
    return most
