"""Distances from training rows to test rows in lanes. The base's are summed once, and each move edits them.

Distances are added onto a large power of two, the anchor, which rounds every term to a fixed grid. Sums on a grid are
exact, so a subset's neighbours do not depend on the order in which its columns came and went. The anchor follows from
the subset's own spans, so the grid is always at least 45 bits finer than its widest distance.
"""

import math
from typing import NamedTuple

from featsieve.compiled.jit import inline
from featsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    absolute,
    fma,
    load,
    spread,
    store,
)
from featsieve.types import Floats, Ints

LEAF = 32
"""How many rows each leaf of the tree holds."""
FAR = 1e300
_ANCHOR_STEP = 6
# Keeps a distance of round value off the edges of the cells that keys are cut to, where noise would decide a tie.
_OFFSET = 0b10101010101 * 2.0**-52
# Just over 1, so that no Manhattan term falls halfway between two grid points, where the sum so far would decide.
NUDGED_ONE = 1 + 2.0**-52


class Rows(NamedTuple):
    train: Floats
    test: Floats
    numbers: Ints
    """Each training row's place in the table's own order, which is what `labels` is indexed by."""
    labels: Ints
    votes: Floats
    """What each training row adds to its class's decision. Regression has one class, and this is the target."""
    reaches: Floats
    """For each column, a power of two above any term that it can add to a distance."""
    boxed: Ints
    boxes: Floats
    """The bounds of the tree's nodes along the columns `boxed`, which every subset has. Empty with no tree."""
    neighbors: int
    manhattan: bool
    leaves_self_out: bool
    row_mask: int
    """The low bits of a key, which hold the training row, so that the earlier of two equally near rows wins."""


@inline
def with_term(distances: Lanes, gaps: Lanes, sign: float, manhattan: bool) -> Lanes:
    return fma(absolute(gaps), sign * NUDGED_ONE, distances) if manhattan else fma(gaps * sign, gaps, distances)


@inline
def _apply_one(rows: Rows, column: int, sign: float, block: int, tile: range, source: Floats, target: Floats) -> None:
    tests, train = load(rows.test[column], block), rows.train[column][tile.start :]
    for row in range(tile.stop - tile.start):
        edited = with_term(load(source, row * WIDTH), tests - train[row], sign, rows.manhattan)
        store(target, row * WIDTH, edited)


@inline
def _add_four(rows: Rows, columns: Ints, block: int, tile: range, source: Floats, target: Floats) -> None:
    """One trip through memory for four columns."""
    test, train = rows.test, rows.train
    a, b, c, d = columns[0], columns[1], columns[2], columns[3]
    tests = load(test[a], block), load(test[b], block), load(test[c], block), load(test[d], block)
    cells = train[a][tile.start :], train[b][tile.start :], train[c][tile.start :], train[d][tile.start :]
    for row in range(tile.stop - tile.start):
        distances = load(source, row * WIDTH)
        for each in range(4):
            distances = with_term(distances, tests[each] - cells[each][row], 1.0, rows.manhattan)
        store(target, row * WIDTH, distances)


@inline
def apply_edits(rows: Rows, edits: Ints, drops: int, block: int, tile: range, source: Floats, target: Floats) -> bool:
    """Write `source` with the edits made to `target`. False, with nothing written, if they are all padding."""
    place, written = 0, False
    while place < len(edits):
        if (
            drops <= place <= len(edits) - 4
            and edits[place] | edits[place + 1] | edits[place + 2] | edits[place + 3] >= 0
        ):
            _add_four(rows, edits[place:], block, tile, target if written else source, target)
            place, written = place + 3, True
        elif edits[place] >= 0:
            _apply_one(
                rows, edits[place], -1.0 if place < drops else 1.0, block, tile, target if written else source, target
            )
            written = True
        place += 1
    return written


@inline
def anchor_moves(rows: Rows, base: Ints, edits: Ints, drops: int, anchors: Floats) -> None:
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
        anchors[move] = anchor if base_reach < anchor < FAR / 4 and reach < FAR else 0.0


@inline
def seat_base(rows: Rows, base: Ints, anchor: float, block: int, tile: range, seated: Floats) -> None:
    for row in range(tile.stop - tile.start):
        store(seated, row * WIDTH, spread(anchor * (1 + _OFFSET)))
    apply_edits(rows, base, 0, block, tile, seated, seated)
    if rows.leaves_self_out:
        for row in range(max(block, tile.start), min(block + WIDTH, tile.stop)):
            seated[(row - tile.start) * WIDTH + row - block] = FAR
