"""Distances from training rows to test rows in lanes. The base's are summed once, and each move edits them.

Distances are added onto a large power of two, the anchor, which rounds every term to a fixed grid. Sums on a grid are
exact, so a subset's neighbours do not depend on the order in which its columns came and went. The anchor follows from
the subset's own spans, so the grid is always at least 45 bits finer than its widest distance.
"""

import math
from typing import NamedTuple

from featsieve.compiled.jit import inline
from featsieve.compiled.lanes import WIDTH, Lanes, absolute, fma, load, spread, store
from featsieve.types import Floats, Ints

LEAF = 32
"""How many rows each leaf of the tree holds."""
FAR = 1e300
"""A distance that no row has. It is finite, so that edits leave it a number."""
_ANCHOR_STEP = 6
"""Anchors lie this many doublings apart, so that most moves of a batch share one, and with it their base's sums."""
_EXPONENT_OF_NOTHING = -600
"""For a subset of constant columns: small, but with a grid that is not yet subnormal."""
# Keeps a distance of round value off the edges of the cells that keys are cut to, where noise would decide a tie.
_OFFSET = 0b10101010101 * 2.0**-52
# Just over 1, so that no Manhattan term falls halfway between two grid points, where the sum so far would decide.
NUDGED_ONE = 1 + 2.0**-52


class KnnData(NamedTuple):
    """A fold's rows and the model's settings."""

    train: Floats
    """Columns x rows."""
    test: Floats
    """Columns x rows, padded to whole lanes."""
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
    """The distances with one column's term added, or with a `sign` of -1 taken away. Euclidean ones stay squared."""
    if manhattan:
        return fma(absolute(gaps), sign * NUDGED_ONE, distances)
    return fma(gaps * sign, gaps, distances)


@inline
def _apply_one(
    data: KnnData, column: int, sign: float, block: int, tile: range, source: Floats, target: Floats
) -> None:
    tests = load(data.test[column], block)
    train = data.train[column][tile.start :]
    for row in range(tile.stop - tile.start):
        edited = with_term(load(source, row * WIDTH), tests - train[row], sign, data.manhattan)
        store(target, row * WIDTH, edited)


@inline
def _add_four(data: KnnData, columns: Ints, block: int, tile: range, source: Floats, target: Floats) -> None:
    """One trip through memory for four columns."""
    test = data.test
    train = data.train
    a, b, c, d = columns[0], columns[1], columns[2], columns[3]
    tests = load(test[a], block), load(test[b], block), load(test[c], block), load(test[d], block)
    cells = train[a][tile.start :], train[b][tile.start :], train[c][tile.start :], train[d][tile.start :]
    for row in range(tile.stop - tile.start):
        distances = load(source, row * WIDTH)
        for each in range(4):
            distances = with_term(distances, tests[each] - cells[each][row], 1.0, data.manhattan)
        store(target, row * WIDTH, distances)


@inline
def apply_edits(
    data: KnnData, edits: Ints, drops: int, block: int, tile: range, source: Floats, target: Floats
) -> bool:
    """Write `source` with the edits made to `target`. False, with nothing written, if they are all padding."""
    place = 0
    written = False
    while place < len(edits):
        latest = target if written else source
        four_additions_fit = drops <= place <= len(edits) - 4
        # Padding is negative, so one test of the sign bit serves all four.
        if four_additions_fit and edits[place] | edits[place + 1] | edits[place + 2] | edits[place + 3] >= 0:
            _add_four(data, edits[place:], block, tile, latest, target)
            written = True
            place += 3
        elif edits[place] >= 0:
            sign = -1.0 if place < drops else 1.0
            _apply_one(data, edits[place], sign, block, tile, latest, target)
            written = True
        place += 1
    return written


@inline
def anchor_moves(data: KnnData, base: Ints, edits: Ints, drops: int, anchors: Floats) -> None:
    """Each move's anchor; 0 where the base is too wide for it, so that the move must be scored afresh."""
    base_reach = 0.0
    for column in base:
        base_reach += data.reaches[column]
    for move in range(len(edits)):
        reach = base_reach
        for place, column in enumerate(edits[move]):
            if column >= 0:
                reach += -data.reaches[column] if place < drops else data.reaches[column]
        exponent = math.frexp(reach)[1] if reach > 0 else _EXPONENT_OF_NOTHING
        rounded_up = -(-exponent // _ANCHOR_STEP) * _ANCHOR_STEP
        anchor = math.ldexp(2.0, rounded_up)
        usable = base_reach < anchor < FAR / 4 and reach < FAR
        anchors[move] = anchor if usable else 0.0


@inline
def sum_base(data: KnnData, base: Ints, anchor: float, block: int, tile: range, sums: Floats) -> None:
    """The base's distances from a tile of training rows to a block of test rows, added onto the anchor."""
    for row in range(tile.stop - tile.start):
        store(sums, row * WIDTH, spread(anchor * (1 + _OFFSET)))
    apply_edits(data, base, 0, block, tile, sums, sums)
    if data.leaves_self_out:
        for row in range(max(block, tile.start), min(block + WIDTH, tile.stop)):
            sums[(row - tile.start) * WIDTH + row - block] = FAR
