"""Grows one tree depth first, and passes the test rows down it as it grows. The tree itself is never stored.

A node's random draws follow from its path alone, so leaving out the nodes that no test row reaches changes nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from featsieve.compiled.jit import inline, subroutine
from featsieve.compiled.splitmix import random_below, random_word
from featsieve.compiled.tree_splits import (
    Counters,
    Indices,
    Node,
    Responses,
    best_for_classes,
    best_for_numbers,
    count_ranks,
)
from featsieve.types import Floats, Ints

_TIE = 1e-10
"""Gains that differ by less than this share of the node's greatest possible impurity are equal."""
_PAST_HALFWAY = 0.5 + 1e-9
"""A test row halfway between two training values goes left, whatever rounding did to the three."""
_LEAST_CURVATURE = 1e-150
"""scikit-learn's boosting takes no step in a leaf with less."""
_STACK_HEIGHT = 40
"""The larger side of a split waits, so the rows at least halve with each node that is waiting."""
# Which of a node's random words are its children's keys, and from which on they draw its columns.
_LEFT_KEY, _RIGHT_KEY, _FIRST_DRAW = range(3)


class Ranked(NamedTuple):
    """A fold's cells, as columns x rows."""

    ranks: Indices
    """Each training cell's place among its column's distinct values."""
    values: Floats
    """Those values, ascending, and then padding."""
    distinct: Ints
    """How many each column has."""
    test: Floats


class SplitRules(NamedTuple):
    """Which nodes may be split, and on what."""

    depth: int
    least_leaf: int
    tried: int
    """How many columns a node draws. It draws more until one varies among its rows."""


class Outputs(NamedTuple):
    """What a tree adds its findings to."""

    predictions: Floats
    """Outputs x test rows. Each test row's leaf is added: its mean, or its share of each of many classes."""
    gains: Floats
    """By place in the subset: the fall in impurity is added. Empty where it is not wanted."""
    fitted: Floats
    """For boosting, what the leaves are added to for the training rows. Otherwise empty."""
    curvatures: Floats
    """For boosting: a leaf is then `step` times the mean target over the mean of these, which is a Newton step."""
    step: float


class Branch(NamedTuple):
    """A node that is still to be grown: its ranges of `Scratch.rows` and of `Scratch.test_rows`, and its path."""

    start: int
    stop: int
    test_start: int
    test_stop: int
    depth: int
    key: int


class Scratch(NamedTuple):
    """The working arrays of one tree at a time."""

    rows: Indices
    """The training rows, ordered so that each node's lie together."""
    test_rows: Indices
    spare: Indices
    places: Ints
    """0, 1, ... for the subset's columns."""
    swaps: Ints
    """The swaps that drew a node's columns, so that they can be undone."""
    stack: Ints
    """The branches that are waiting, a row each."""
    counters: Counters

    @staticmethod
    def empty(rows: int, test_rows: int, columns: int, classes: int) -> "Scratch":
        own, tested, spare = np.zeros((3, max(rows, test_rows) + 1), np.uint32)
        return Scratch(
            rows=own,
            test_rows=tested[:test_rows],
            spare=spare,
            places=np.arange(columns),
            swaps=np.arange(columns),
            stack=np.empty((_STACK_HEIGHT, len(Branch._fields)), np.int64),
            counters=Counters.empty(rows, classes),
        )


@inline
def _describe_classes(responses: Responses, rows: Indices, totals: Floats, least_leaf: int) -> Node:
    """Fill each class's weight. A node whose rows all have one class gets no tolerance."""
    for label in range(len(totals)):
        totals[label] = 0.0
    mixed = False
    for row in rows:
        totals[responses.classes[row]] += responses.weights[row]
        mixed |= responses.classes[row] != responses.classes[rows[0]]
    weight = 0.0
    squares = 0.0
    for own in totals:
        weight += own
        squares += own * own
    return Node(weight, squares, least_leaf, _TIE * weight if mixed else 0.0)


@inline
def _describe_numbers(responses: Responses, rows: Indices, least_leaf: int) -> Node:
    """A node whose rows all have one target gets no tolerance."""
    weight = 0.0
    total = 0.0
    low = math.inf
    high = -math.inf
    for row in rows:
        own = responses.weights[row]
        number = responses.numbers[row]
        weight += own
        total += own * number
        # Unlike `min` and `max`, which mind NaN, these are one instruction each.
        low = number if number < low else low
        high = number if number > high else high
    return Node(weight, total / weight, least_leaf, _TIE * weight * (high - low) ** 2)


@inline
def _best_split(
    ranked: Ranked,
    columns: Ints,
    responses: Responses,
    rows: Indices,
    node: Node,
    tried: int,
    key: int,
    scratch: Scratch,
) -> tuple[int, int, int, float]:
    """The column's place in the subset or -1, the last rank that goes left, the first that goes right, and the gain."""
    places = scratch.places
    counters = scratch.counters
    multiclass = len(responses.classes) > 0
    chosen = -1
    last_left = 0
    first_right = 0
    best = -2 * node.tolerance  # Even a split that gains nothing is taken, as scikit-learn takes it.
    drawn = 0
    varied = False
    while drawn < len(columns) and (drawn < tried or not varied):
        # One step of a Fisher-Yates shuffle.
        other = drawn + random_below(random_word(key, _FIRST_DRAW + drawn), len(columns) - drawn)
        scratch.swaps[drawn] = other
        places[drawn], places[other] = places[other], places[drawn]
        column = columns[places[drawn]]
        # With a constant in each branch, the counting loop is compiled without a test inside it.
        if multiclass:
            held = count_ranks(responses, ranked.ranks[column], ranked.distinct[column], rows, counters, True)
            best, cut = best_for_classes(responses, counters, held, len(rows), node, best)
        else:
            held = count_ranks(responses, ranked.ranks[column], ranked.distinct[column], rows, counters, False)
            best, cut = best_for_numbers(counters, held, len(rows), node, best)
        if cut:
            chosen = places[drawn]
            last_left = counters.ranks[cut - 1]
            first_right = counters.ranks[cut]
        varied = varied or held > 1
        drawn += 1
    for undone in range(drawn - 1, -1, -1):
        other = scratch.swaps[undone]
        places[undone], places[other] = places[other], places[undone]
    return chosen, last_left, first_right, best


@inline
def _partition(rows: Indices, cells: Any, most: Any, spare: Indices) -> int:
    """Put the rows whose cell is at most `most` first, each side in its old order. Returns how many they are."""
    left = np.uint64(0)
    right = np.uint64(0)
    for row in rows:
        # Each row is written to both sides, and only one moves on, which avoids a branch that cannot be predicted.
        rows[left] = spare[right] = row
        goes_left = np.uint64(cells[row] <= most)
        left += goes_left
        right += np.uint64(1) - goes_left
    for place in range(right):
        rows[left + np.uint64(place)] = spare[place]
    return int(np.int64(left))


@inline
def _divide(
    ranked: Ranked, column: int, last_left: int, first_right: int, branch: Branch, scratch: Scratch
) -> tuple[Branch, Branch]:
    """Split the branch's rows between two ranks of a column. Returns the side with fewer training rows first."""
    low = ranked.values[column, last_left]
    high = ranked.values[column, first_right]
    threshold = low + (high - low) * _PAST_HALFWAY
    if not threshold < high:
        threshold = low
    rows = scratch.rows[branch.start : branch.stop]
    tests = scratch.test_rows[branch.test_start : branch.test_stop]
    middle = branch.start + _partition(rows, ranked.ranks[column], last_left, scratch.spare)
    test_middle = branch.test_start + _partition(tests, ranked.test[column], threshold, scratch.spare)
    depth = branch.depth + 1
    left = Branch(branch.start, middle, branch.test_start, test_middle, depth, random_word(branch.key, _LEFT_KEY))
    right = Branch(middle, branch.stop, test_middle, branch.test_stop, depth, random_word(branch.key, _RIGHT_KEY))
    if middle - branch.start > branch.stop - middle:
        return right, left
    return left, right


@inline
def _add_leaf(
    responses: Responses, rows: Indices, tests: Indices, node: Node, totals: Floats, outputs: Outputs
) -> None:
    if len(responses.classes):
        for label in range(len(totals)):
            if totals[label]:
                for row in tests:
                    outputs.predictions[label, row] += totals[label] / node.weight
        return
    value = node.mean * outputs.step
    if len(outputs.fitted):
        curvature = 0.0
        for row in rows:
            curvature += responses.weights[row] * outputs.curvatures[row] / node.weight
        value = value / curvature if curvature > _LEAST_CURVATURE else 0.0
        for row in rows:
            outputs.fitted[row] += value
    for row in tests:
        outputs.predictions[0, row] += value


@inline
def _root(weights: Floats, key: int, scratch: Scratch) -> Branch:
    """The training rows that have any weight, and all the test rows."""
    count = 0
    for row, weight in enumerate(weights):
        scratch.rows[count] = row
        count += weight > 0  # Avoids a branch: a row without weight is overwritten by the next.
    for row in range(len(scratch.test_rows)):
        scratch.test_rows[row] = row
    return Branch(0, count, 0, len(scratch.test_rows), 0, key)


@subroutine
def grow(
    ranked: Ranked, columns: Ints, responses: Responses, rules: SplitRules, key: int, outputs: Outputs, scratch: Scratch
) -> None:
    """Grow a tree on these columns, with the random draws that follow from `key`, and add it to the outputs."""
    totals = scratch.counters.totals
    needs_every_node = len(outputs.gains) > 0 or len(outputs.fitted) > 0
    branch = _root(responses.weights, key, scratch)
    if not branch.stop:
        return
    height = 0
    while True:
        rows = scratch.rows[branch.start : branch.stop]
        tests = scratch.test_rows[branch.test_start : branch.test_stop]
        place = -1
        if needs_every_node or len(tests):
            if len(responses.classes):
                node = _describe_classes(responses, rows, totals, rules.least_leaf)
            else:
                node = _describe_numbers(responses, rows, rules.least_leaf)
            if node.tolerance and branch.depth < rules.depth and len(rows) >= 2 * rules.least_leaf:
                place, last_left, first_right, gain = _best_split(
                    ranked, columns, responses, rows, node, rules.tried, branch.key, scratch
                )
            if place < 0:
                _add_leaf(responses, rows, tests, node, totals, outputs)
        if place >= 0:
            if len(outputs.gains):
                outputs.gains[place] += max(gain, 0.0)
            branch, waiting = _divide(ranked, columns[place], last_left, first_right, branch, scratch)
            for field, value in enumerate(waiting):
                scratch.stack[height, field] = value
            height += 1
        elif height:
            height -= 1
            start, stop, test_start, test_stop, depth, key = scratch.stack[height]
            branch = Branch(start, stop, test_start, test_stop, depth, key)
        else:
            return
