"""Finds the nearest training rows of each test row, tile by tile or through a tree, and counts their votes."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsieve.compiled.arithmetic import fill
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.knn_distances import (
    FAR,
    LEAF,
    NUDGED_ONE,
    Rows,
    anchor_moves,
    apply_edits,
    seat_base,
    with_term,
)
from featsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    less_mask,
    load,
    maximum,
    minimum,
    spread,
    store,
    total,
    with_low_bits,
)
from featsieve.types import Floats, Ints

TILE = 186
_FIRST_TILE = 24
RANKS_A_PASS = 5


@inline
def _insert(keys: Floats, count: int, nearest: Floats) -> None:
    """Merge keys into each lane's sorted nearest, five ranks a pass. What a pass displaces goes on to the next."""
    for rank in range(0, len(nearest), RANKS_A_PASS * WIDTH):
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
def _bar(rows: Rows, nearest: Floats, anchor: float) -> Lanes:
    """What a distance must be under to matter. In their own order, rows that come later lose every tie."""
    last = load(nearest, (rows.neighbors - 1) * WIDTH)
    if not len(rows.boxes):
        return with_low_bits(last, rows.row_mask, 0) + anchor
    return with_low_bits(last, rows.row_mask, rows.row_mask) + anchor * NUDGED_ONE


@inline
def _keep_nearest(
    rows: Rows,
    column: int,
    sign: float,
    anchor: float,
    block: int,
    tile: range,
    source: Floats,
    keys: Floats,
    nearest: Floats,
) -> None:
    """Apply a move's last edit. Only the rows that then beat some lane's k-th nearest go on to be ranked."""
    tests, train = load(rows.test[column], block), rows.train[column][tile.start :]
    bar, numbers, count = _bar(rows, nearest, anchor), rows.numbers[tile.start :], 0
    if rows.neighbors == 1:  # Ranking is then cheaper than filtering.
        best = load(nearest, 0)
        for row in range(tile.stop - tile.start):
            distances = with_term(load(source, row * WIDTH), tests - train[row], sign, rows.manhattan)
            best = minimum(with_low_bits(distances - anchor, rows.row_mask, numbers[row]), best)
        store(nearest, 0, best)
        return
    for first in range(0, tile.stop - tile.start, 62):
        last, passing = min(first + 62, tile.stop - tile.start) - 1, 0
        for row in range(first, last + 1):
            distances = with_term(load(source, row * WIDTH), tests - train[np.uint64(row)], sign, rows.manhattan)
            passing = 2 * passing + (less_mask(distances, bar) != 0)
        while passing:
            row = last - trailing_zeros(passing)
            distances = with_term(load(source, row * WIDTH), tests - train[np.uint64(row)], sign, rows.manhattan)
            store(keys, count * WIDTH, with_low_bits(distances - anchor, rows.row_mask, numbers[np.uint64(row)]))
            passing, count = passing & (passing - 1), count + 1
    _insert(keys, count, nearest)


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
def _search_tile(
    rows: Rows,
    edits: Ints,
    drops: int,
    anchors: Floats,
    anchor: float,
    block: int,
    tile: range,
    tiles: Floats,
    nearest: Floats,
) -> Lanes:
    """Returns each lane's highest bar among the moves."""
    seated, led, keys = tiles[0], tiles[1], tiles[2]
    source, leader, bar = seated, -1, spread(0.0)
    for move in range(len(edits)):
        if anchors[move] != anchor:
            continue
        last = _last_edit(edits[move])
        if leader < 0 or not _same_lead(edits[move], edits[leader], last):
            has_lead = apply_edits(rows, edits[move][: max(last, 0)], drops, block, tile, seated, led)
            source, leader = led if has_lead else seated, move
        column, sign = (edits[move, last], -1.0 if last < drops else 1.0) if last >= 0 else (0, 0.0)
        _keep_nearest(rows, column, sign, anchor, block, tile, source, keys, nearest[move])
        bar = maximum(bar, _bar(rows, nearest[move], anchor))
    return bar


@inline
def _least_distances(rows: Rows, node: int, block: int, anchor: float) -> Lanes:
    """No training row below this node of the tree is nearer to the block's test rows."""
    distances = spread(anchor)
    for place, column in enumerate(rows.boxed):
        tests = load(rows.test[column], block)
        gaps = maximum(maximum(rows.boxes[node, 0, place] - tests, tests - rows.boxes[node, 1, place]), 0.0)
        distances = with_term(distances, gaps, 1.0, rows.manhattan)
    return distances


@inline
def _next_leaf(rows: Rows, block: int, anchor: float, bar: Lanes, stack: Ints) -> int:
    """The first row of the next leaf within reach, nearer ones first. The stack's first entry is its height."""
    leaves = len(rows.boxes) // 2
    while stack[0]:
        node = stack[stack[0]]
        stack[0] -= 1
        if not less_mask(_least_distances(rows, node, block, anchor), bar):
            continue
        while 0 < node < leaves:
            left = _least_distances(rows, 2 * node, block, anchor)
            right = _least_distances(rows, 2 * node + 1, block, anchor)
            to_left, to_right = less_mask(left, bar) != 0, less_mask(right, bar) != 0
            if to_left and to_right:
                node = 2 * node + (total(right - left) < 0)
                stack[0] += 1
                stack[stack[0]] = node ^ 1
            else:
                node = 2 * node + to_right if to_left or to_right else 0
        if node:
            return int(node - leaves) * LEAF
    return len(rows.labels)


@kernel
def vote(
    rows: Rows,
    base: Ints,
    edits: Ints,
    drops: int,
    first_row: int,
    stop_row: int,
    anchors: Floats,
    stack: Ints,
    tiles: Floats,
    nearest: Floats,
    nearest_bits: Ints,
    decisions: Floats,
) -> None:
    """Decide the test rows from `first_row`, which starts a whole block, up to `stop_row`."""
    anchor_moves(rows, base, edits, drops, anchors)
    train_rows = len(rows.labels)
    for move in range(len(edits)):
        for label in range(decisions.shape[1]):
            fill(decisions[move, label][first_row:], 0.0 if anchors[move] else math.nan, stop_row - first_row)
    for first in range(len(edits)):
        anchor = anchors[first]
        if not anchor:
            continue
        for block in range(first_row, stop_row, WIDTH):
            for move in range(first, len(edits)):
                for place in range(0, nearest.shape[1], WIDTH):
                    store(nearest[move], place, spread(FAR / 2))
            tile, bar = range(0), spread(FAR)
            stack[0] = stack[1] = 1
            while True:
                if len(rows.boxes):
                    start, length = _next_leaf(rows, block, anchor, bar, stack), LEAF
                else:
                    start, length = tile.stop, min(max(2 * tile.stop, _FIRST_TILE), TILE)
                if start >= train_rows:
                    break
                tile = range(start, min(start + length, train_rows))
                seat_base(rows, base, anchor, block, tile, tiles[0])
                bar = _search_tile(rows, edits, drops, anchors, anchor, block, tile, tiles, nearest)
            for move in range(first, len(edits)):
                for rank in range(rows.neighbors if anchors[move] == anchor else 0):
                    for lane in range(min(WIDTH, stop_row - block)):
                        row = nearest_bits[move, rank * WIDTH + lane] & rows.row_mask
                        decisions[move, rows.labels[row], block + lane] += rows.votes[row]
        for move in range(first, len(edits)):
            if anchors[move] == anchor:
                anchors[move] = 0.0
