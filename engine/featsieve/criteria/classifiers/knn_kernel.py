"""Nearest neighbours with test rows in lanes. The base's distances are summed once, and each move edits them.

Distances are added onto a large power of two, the anchor, which rounds every term to a fixed grid. Sums on a grid are
exact, so a subset's neighbours do not depend on the order in which its columns came and went. The anchor follows from
the subset's own spans, so the grid is always at least 45 bits finer than its widest distance.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import aligned_zeros, fill
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    absolute,
    fma,
    less_mask,
    load,
    maximum,
    minimum,
    padded,
    spread,
    store,
    with_low_bits,
)
from featsieve.criteria.classifiers.base import Fold, FoldModel
from featsieve.moves import Moves
from featsieve.types import Floats, Ints

_TILE = 192
_FIRST_TILE = 24
_IN_REGISTERS = 5
_FAR = 1e300
_ANCHOR_STEP = 6
# Keeps a distance of round value off the edges of the cells that keys are cut to, where noise would decide a tie.
_OFFSET = 0b10101010101 * 2.0**-52
# Just over 1, so that no Manhattan term falls halfway between two grid points, where the sum so far would decide.
_NUDGED_ONE = 1 + 2.0**-52


class Rows(NamedTuple):
    train: Floats
    test: Floats
    labels: Ints
    reaches: Floats
    """For each column, a power of two above any term that it can add to a distance."""
    neighbors: int
    manhattan: bool
    leaves_self_out: bool
    row_mask: int
    """The low bits of a key, which hold the training row, so that the earlier of two equally near rows wins."""


class KnnModel(FoldModel):
    def __init__(self, fold: Fold, neighbors: int, manhattan: bool) -> None:
        origin = fold.train[:, :1]
        train, test = fold.train - origin, np.zeros((len(origin), padded(fold.test.shape[1])))
        test[:, : fold.test.shape[1]] = fold.test - origin
        spans = np.maximum(train.max(axis=1), test.max(axis=1)) - np.minimum(train.min(axis=1), test.min(axis=1))
        # Weights of 36 bits multiply whole numbers exactly, so rows equally far apart stay so once scaled.
        fractions, exponents = np.frexp(1 / fold.scaling.deviations if fold.standard else np.ones(len(origin)))
        weights = np.ldexp(np.round(fractions * 2**36), exponents - 36)
        train *= weights[:, None]
        test *= weights[:, None]
        reaches = np.ldexp(1.0, np.frexp(spans * weights)[1] * (1 if manhattan else 2)) * (spans > 0)
        row_mask = 2 ** max(20, len(fold.labels).bit_length()) - 1
        neighbors = min(neighbors, len(fold.labels) - fold.leaves_self_out)
        self._rows = Rows(train, test, fold.labels, reaches, neighbors, manhattan, fold.leaves_self_out, row_mask)
        self._tiles = aligned_zeros(3, _TILE * WIDTH)
        self._passed = np.empty(_TILE + 1, np.int64)
        self._nearest = np.empty((0, -(-neighbors // _IN_REGISTERS) * _IN_REGISTERS * WIDTH))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        if moves.total > len(self._nearest):
            self._nearest = aligned_zeros(moves.total, self._nearest.shape[1])
        nearest, anchors = self._nearest, np.empty(moves.total)
        _vote(self._rows, *moves, anchors, self._tiles, self._passed, nearest, nearest.view(np.int64), decisions)


@inline
def _with_term(distances: Lanes, gaps: Lanes, sign: float, manhattan: bool) -> Lanes:
    return fma(absolute(gaps), sign * _NUDGED_ONE, distances) if manhattan else fma(gaps * sign, gaps, distances)


@inline
def _apply(rows: Rows, column: int, sign: float, block: int, tile: range, source: Floats, target: Floats) -> None:
    tests, train = load(rows.test[column], block), rows.train[column][tile.start :]
    for row in range(tile.stop - tile.start):
        edited = _with_term(load(source, row * WIDTH), tests - train[row], sign, rows.manhattan)
        store(target, row * WIDTH, edited)


@inline
def _insert(keys: Floats, count: int, nearest: Floats) -> None:
    """Merge keys into each lane's sorted nearest, five ranks a pass. What a pass displaces goes on to the next."""
    for rank in range(0, len(nearest), _IN_REGISTERS * WIDTH):
        held = nearest[rank:]
        first, second, third = load(held, 0), load(held, WIDTH), load(held, 2 * WIDTH)
        fourth, fifth = load(held, 3 * WIDTH), load(held, 4 * WIDTH)
        for place in range(0, count * WIDTH, WIDTH):
            key = load(keys, place)
            first, key = minimum(first, key), maximum(first, key)
            second, key = minimum(second, key), maximum(second, key)
            third, key = minimum(third, key), maximum(third, key)
            fourth, key = minimum(fourth, key), maximum(fourth, key)
            fifth, key = minimum(fifth, key), maximum(fifth, key)
            store(keys, place, key)
        for place, value in enumerate((first, second, third, fourth, fifth)):
            store(held, place * WIDTH, value)


@inline
def _anchor_moves(rows: Rows, base: Ints, edits: Ints, drops: int, anchors: Floats) -> None:
    """Each move's anchor; 0 where the base is too wide for it, so that the move must be scored afresh."""
    base_reach = 0.0
    for column in base:
        base_reach += rows.reaches[column]
    for move in range(len(edits)):
        reach = base_reach
        for place, column in enumerate(edits[move]):
            if column >= 0:
                reach += -rows.reaches[column] if place < drops else rows.reaches[column]
        exponent = math.frexp(reach)[1] if reach > 0 else -600
        anchor = math.ldexp(2.0, -(-exponent // _ANCHOR_STEP) * _ANCHOR_STEP)
        anchors[move] = anchor if base_reach < anchor < _FAR / 4 and reach < _FAR else 0.0


@inline
def _last_edit(edits: Ints) -> int:
    last = len(edits) - 1
    while last >= 0 and edits[last] < 0:
        last -= 1
    return last


@inline
def _same_lead(edits: Ints, other: Ints, last: int) -> bool:
    same = _last_edit(other) == last
    for place in range(last):
        same &= edits[place] == other[place]
    return same


@inline
def _seat_base(rows: Rows, base: Ints, anchor: float, block: int, tile: range, seated: Floats) -> None:
    for row in range(tile.stop - tile.start):
        store(seated, row * WIDTH, spread(anchor * (1 + _OFFSET)))
    for column in base:
        _apply(rows, column, 1.0, block, tile, seated, seated)
    if rows.leaves_self_out:
        for row in range(max(block, tile.start), min(block + WIDTH, tile.stop)):
            seated[(row - tile.start) * WIDTH + row - block] = _FAR


@inline
def _search_tile(
    rows: Rows,
    edits: Ints,
    drops: int,
    anchors: Floats,
    anchor: float,
    block: int,
    tile: range,
    tiles: Floats,
    passed: Ints,
    nearest: Floats,
) -> None:
    seated, led, keys = tiles[0], tiles[1], tiles[2]
    source, leader = seated, -1
    for move in range(len(edits)):
        if anchors[move] != anchor:
            continue
        last = _last_edit(edits[move])
        if leader < 0 or not _same_lead(edits[move], edits[leader], last):
            source, leader = seated, move
            for place in range(last):
                if edits[move, place] >= 0:
                    _apply(rows, edits[move, place], -1.0 if place < drops else 1.0, block, tile, source, led)
                    source = led
        # The last edit is fused with a filter: only rows that beat some lane's k-th nearest go on to be ranked.
        column, sign = (edits[move, last], -1.0 if last < drops else 1.0) if last >= 0 else (0, 0.0)
        tests, train = load(rows.test[column], block), rows.train[column][tile.start :]
        bar = with_low_bits(load(nearest[move], (rows.neighbors - 1) * WIDTH), rows.row_mask, 0) + anchor
        count = 0
        for row in range(tile.stop - tile.start):
            distances = _with_term(load(source, row * WIDTH), tests - train[row], sign, rows.manhattan)
            store(keys, count * WIDTH, distances)
            passed[np.uint64(count)] = row
            count += less_mask(distances, bar) != 0
        for place in range(count):
            key = with_low_bits(load(keys, place * WIDTH) - anchor, rows.row_mask, tile.start + passed[place])
            store(keys, place * WIDTH, key)
        _insert(keys, count, nearest[move])


@kernel
def _vote(
    rows: Rows,
    base: Ints,
    edits: Ints,
    drops: int,
    anchors: Floats,
    tiles: Floats,
    passed: Ints,
    nearest: Floats,
    nearest_bits: Ints,
    decisions: Floats,
) -> None:
    _anchor_moves(rows, base, edits, drops, anchors)
    train_rows, test_rows = len(rows.labels), decisions.shape[2]
    for move in range(len(edits)):
        for label in range(decisions.shape[1]):
            fill(decisions[move, label], 0.0 if anchors[move] else math.nan, test_rows)
    for first in range(len(edits)):
        anchor = anchors[first]
        if not anchor:
            continue
        for block in range(0, test_rows, WIDTH):
            for move in range(first, len(edits)):
                for place in range(0, nearest.shape[1], WIDTH):
                    store(nearest[move], place, spread(_FAR / 2))
            tile = range(min(_FIRST_TILE, train_rows))
            while tile.start < train_rows:
                _seat_base(rows, base, anchor, block, tile, tiles[0])
                _search_tile(rows, edits, drops, anchors, anchor, block, tile, tiles, passed, nearest)
                tile = range(tile.stop, min(tile.stop + min(2 * tile.stop, _TILE), train_rows))
            for move in range(first, len(edits)):
                for rank in range(rows.neighbors if anchors[move] == anchor else 0):
                    for lane in range(min(WIDTH, test_rows - block)):
                        row = nearest_bits[move, rank * WIDTH + lane] & rows.row_mask
                        decisions[move, rows.labels[row], block + lane] += 1 / rows.neighbors
        for move in range(first, len(edits)):
            if anchors[move] == anchor:
                anchors[move] = 0.0
