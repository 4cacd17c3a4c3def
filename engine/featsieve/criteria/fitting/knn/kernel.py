"""Finds the nearest training rows of each test row, tile by tile or through a tree, and counts their votes.

Each lane is one test row. A key is a distance whose lowest bits have been replaced by the training row's number, so
that sorting keys also names the neighbours. The tree is searched as by Friedman, Bentley and Finkel (1977).
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsieve.compiled.arithmetic import fill
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.knn_distances import (
    FAR,
    LEAF,
    NUDGED_ONE,
    KnnData,
    anchor_moves,
    apply_edits,
    sum_base,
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

_ROWS_A_MASK = 62
"""How many rows' verdicts are gathered as the bits of one positive integer."""
TILE = 3 * _ROWS_A_MASK
"""Training rows at a time. Their distances, three times over, stay in the processor's first cache."""
_FIRST_TILE = 24
"""Until some neighbours are known every row has to be ranked, so tiles start small and grow."""
RANKS_A_PASS = 5
"""How many of the nearest are held in registers at once. It is the default count of neighbours."""


@inline
def _in_order(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(a, b), maximum(a, b)


@inline
def _insert(keys: Floats, count: int, nearest: Floats) -> None:
    """Merge keys into each lane's sorted nearest, five ranks a pass. What a pass displaces goes on to the next."""
    for rank in range(0, len(nearest), RANKS_A_PASS * WIDTH):
        held = nearest[rank:]
        first = load(held, 0)
        second = load(held, WIDTH)
        third = load(held, 2 * WIDTH)
        fourth = load(held, 3 * WIDTH)
        fifth = load(held, 4 * WIDTH)
        for place in range(0, count * WIDTH, WIDTH):
            key = load(keys, place)
            first, key = _in_order(first, key)
            second, key = _in_order(second, key)
            third, key = _in_order(third, key)
            fourth, key = _in_order(fourth, key)
            fifth, key = _in_order(fifth, key)
            store(keys, place, key)
        for place, value in enumerate((first, second, third, fourth, fifth)):
            store(held, place * WIDTH, value)


@inline
def _bar(data: KnnData, nearest: Floats, anchor: float) -> Lanes:
    """What a distance must be under to matter. In their own order, rows that come later lose every tie."""
    last = load(nearest, (data.neighbors - 1) * WIDTH)
    if not len(data.boxes):
        return with_low_bits(last, data.row_mask, 0) + anchor
    return with_low_bits(last, data.row_mask, data.row_mask) + anchor * NUDGED_ONE


@inline
def _keep_nearest(
    data: KnnData,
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
    tests = load(data.test[column], block)
    train = data.train[column][tile.start :]
    numbers = data.numbers[tile.start :]
    bar = _bar(data, nearest, anchor)
    if data.neighbors == 1:  # Ranking is then cheaper than filtering.
        best = load(nearest, 0)
        for row in range(tile.stop - tile.start):
            distances = with_term(load(source, row * WIDTH), tests - train[row], sign, data.manhattan)
            best = minimum(with_low_bits(distances - anchor, data.row_mask, numbers[row]), best)
        store(nearest, 0, best)
        return
    count = 0
    for first in range(0, tile.stop - tile.start, _ROWS_A_MASK):
        last = min(first + _ROWS_A_MASK, tile.stop - tile.start) - 1
        passing = 0
        for row in range(first, last + 1):
            distances = with_term(load(source, row * WIDTH), tests - train[np.uint64(row)], sign, data.manhattan)
            passing = 2 * passing + (less_mask(distances, bar) != 0)  # Avoids a branch that cannot be predicted.
        while passing:
            row = last - trailing_zeros(passing)
            distances = with_term(load(source, row * WIDTH), tests - train[np.uint64(row)], sign, data.manhattan)
            store(keys, count * WIDTH, with_low_bits(distances - anchor, data.row_mask, numbers[np.uint64(row)]))
            count += 1
            passing &= passing - 1  # Clears the lowest bit.
    _insert(keys, count, nearest)


@inline
def _last_edit(edits: Ints) -> int:
    """Its place, or -1 if the move has none."""
    last = len(edits) - 1
    while last >= 0 and edits[last] < 0:
        last -= 1
    return last


@inline
def _same_lead(edits: Ints, other: Ints, last: int) -> bool:
    """Whether two moves differ only in their last edit."""
    same = _last_edit(other) == last
    for place in range(last):
        same &= edits[place] == other[place]
    return same


@inline
def _search_tile(
    data: KnnData,
    edits: Ints,
    drops: int,
    anchors: Floats,
    anchor: float,
    block: int,
    tile: range,
    tiles: Floats,
    nearest: Floats,
) -> Lanes:
    """Offer a tile's rows to the moves that have this anchor. Returns each lane's highest bar among those moves."""
    of_base = tiles[0]
    of_lead = tiles[1]
    keys = tiles[2]
    # The distances before a move's last edit, and the move that they were summed for.
    source = of_base
    leader = -1
    bar = spread(0.0)
    for move in range(len(edits)):
        if anchors[move] != anchor:
            continue
        last = _last_edit(edits[move])
        if leader < 0 or not _same_lead(edits[move], edits[leader], last):
            has_lead = apply_edits(data, edits[move][: max(last, 0)], drops, block, tile, of_base, of_lead)
            source = of_lead if has_lead else of_base
            leader = move
        # A move with no edit adds none of any column.
        column = 0
        sign = 0.0
        if last >= 0:
            column = edits[move, last]
            sign = -1.0 if last < drops else 1.0
        _keep_nearest(data, column, sign, anchor, block, tile, source, keys, nearest[move])
        bar = maximum(bar, _bar(data, nearest[move], anchor))
    return bar


@inline
def _least_distances(data: KnnData, node: int, block: int, anchor: float) -> Lanes:
    """No training row below this node of the tree is nearer to the block's test rows."""
    distances = spread(anchor)
    for place, column in enumerate(data.boxed):
        tests = load(data.test[column], block)
        gaps = maximum(maximum(data.boxes[node, 0, place] - tests, tests - data.boxes[node, 1, place]), 0.0)
        distances = with_term(distances, gaps, 1.0, data.manhattan)
    return distances


@inline
def _next_leaf(data: KnnData, block: int, anchor: float, bar: Lanes, stack: Ints) -> int:
    """The first row of the next leaf within reach, nearer ones first. The stack's first entry is its height."""
    leaves = len(data.boxes) // 2
    while stack[0]:
        node = stack[stack[0]]
        stack[0] -= 1
        if not less_mask(_least_distances(data, node, block, anchor), bar):
            continue
        while 0 < node < leaves:
            left = _least_distances(data, 2 * node, block, anchor)
            right = _least_distances(data, 2 * node + 1, block, anchor)
            to_left = less_mask(left, bar) != 0
            to_right = less_mask(right, bar) != 0
            if to_left and to_right:
                node = 2 * node + (total(right - left) < 0)  # The nearer child, without a branch.
                stack[0] += 1
                stack[stack[0]] = node ^ 1  # Its sibling waits.
            elif to_left:
                node = 2 * node
            elif to_right:
                node = 2 * node + 1
            else:
                node = 0
        if node:
            return int(node - leaves) * LEAF
    return len(data.labels)


@inline
def _next_tile(data: KnnData, last: range, block: int, anchor: float, bar: Lanes, stack: Ints) -> range:
    """The training rows to try after `last`. It starts at or past their end once there are no more."""
    if len(data.boxes):
        start = _next_leaf(data, block, anchor, bar, stack)
        length = LEAF
    else:
        start = last.stop
        length = min(max(2 * last.stop, _FIRST_TILE), TILE)
    return range(start, min(start + length, len(data.labels)))


@inline
def _count_votes(data: KnnData, nearest_bits: Ints, block: int, stop_row: int, decisions: Floats) -> None:
    for rank in range(data.neighbors):
        for lane in range(min(WIDTH, stop_row - block)):
            row = nearest_bits[rank * WIDTH + lane] & data.row_mask
            decisions[data.labels[row], block + lane] += data.votes[row]


@kernel
def vote(
    data: KnnData,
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
    """Decide the test rows from `first_row`, which starts a whole block, up to `stop_row`.

    `nearest` holds each move's keys, and `nearest_bits` is the same array seen as integers.
    """
    anchor_moves(data, base, edits, drops, anchors)
    for move in range(len(edits)):
        for label in range(decisions.shape[1]):
            fill(decisions[move, label][first_row:], 0.0 if anchors[move] else math.nan, stop_row - first_row)
    # One pass for each anchor. The moves that it has served lose theirs.
    for first in range(len(edits)):
        anchor = anchors[first]
        if not anchor:
            continue
        for block in range(first_row, stop_row, WIDTH):
            for move in range(first, len(edits)):
                for place in range(0, nearest.shape[1], WIDTH):
                    store(nearest[move], place, spread(FAR / 2))
            stack[0] = stack[1] = 1  # It holds one node, the root.
            tile = range(0)
            bar = spread(FAR)
            while True:
                tile = _next_tile(data, tile, block, anchor, bar, stack)
                if tile.start >= len(data.labels):
                    break
                sum_base(data, base, anchor, block, tile, tiles[0])
                bar = _search_tile(data, edits, drops, anchors, anchor, block, tile, tiles, nearest)
            for move in range(first, len(edits)):
                if anchors[move] == anchor:
                    _count_votes(data, nearest_bits[move], block, stop_row, decisions[move])
        for move in range(first, len(edits)):
            if anchors[move] == anchor:
                anchors[move] = 0.0
