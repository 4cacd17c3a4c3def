"""Grows one tree, and passes the test rows down it as it grows. The tree itself is never stored.

A node's random draws follow from its path alone, so leaving out the nodes that no test row reaches changes nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from featsieve.compiled.jit import inline, subroutine
from featsieve.compiled.tree_splits import (
    Counters,
    Indices,
    Node,
    Targets,
    best_for_classes,
    best_for_numbers,
    count_ranks,
)
from featsieve.types import Floats, Ints

_TIE = 1e-10
_PAST_HALFWAY = 0.5 + 1e-9
"""A test row halfway between two training values goes left, whatever rounding did to the three."""


class Ranked(NamedTuple):
    """Columns x rows."""

    ranks: Indices
    """Each training cell's place among its column's distinct values."""
    values: Floats
    """Those values, ascending, and then padding."""
    distinct: Ints
    test: Floats


class Limits(NamedTuple):
    depth: int
    least_leaf: int
    tried: int
    """How many columns a node draws. It draws more until one varies among its rows."""


class Outputs(NamedTuple):
    predictions: Floats
    """Outputs x test rows. Each test row's leaf is added: its mean, or its share of each of many classes."""
    gains: Floats
    """By place in the subset: the fall in impurity is added. Empty where it is not wanted."""
    fitted: Floats
    """For boosting, what the leaves are added to for the training rows. Otherwise empty."""
    curvatures: Floats
    """For boosting: a leaf is then `step` times the mean target over the mean of these, which is a Newton step."""
    step: float


class Room(NamedTuple):
    rows: Indices
    test_rows: Indices
    spare: Indices
    places: Ints
    """0, 1, ... for the subset's columns."""
    swaps: Ints
    stack: Ints
    counters: Counters

    @staticmethod
    def empty(rows: int, test_rows: int, columns: int, classes: int) -> "Room":
        own, tested, spare = np.zeros((3, max(rows, test_rows) + 1), np.uint32)
        places, stack = np.arange(columns), np.empty((40, 6), np.int64)
        return Room(own, tested[:test_rows], spare, places, places.copy(), stack, Counters.empty(rows, classes))


@inline
def mixed(key: int, number: int) -> Any:
    """SplitMix64: the `number`th random word that follows from `key`."""
    bits = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inline
def below(word: int, count: int) -> int:
    return ((word >> 32 & 0xFFFFFFFF) * count) >> 32


@inline
def _describe(targets: Targets, rows: Indices, totals: Floats, least_leaf: int, many: bool) -> Node:
    """A node whose rows all have one target gets no tolerance."""
    weight, total, low, high = 0.0, 0.0, math.inf, -math.inf
    if many:
        for label in range(len(totals)):
            totals[label] = 0.0
        differs = False
        for row in rows:
            totals[targets.classes[row]] += targets.weights[row]
            differs |= targets.classes[row] != targets.classes[rows[0]]
        for own in totals:
            weight, total = weight + own, total + own * own
        return Node(weight, total, least_leaf, _TIE * weight * differs)
    for row in rows:
        own, number = targets.weights[row], targets.numbers[row]
        weight, total = weight + own, total + own * number
        low, high = number if number < low else low, number if number > high else high
    return Node(weight, total / weight, least_leaf, _TIE * weight * (high - low) ** 2)


@inline
def _best_split(
    ranked: Ranked, columns: Ints, targets: Targets, rows: Indices, node: Node, tried: int, key: int, room: Room
) -> tuple[int, int, int, float]:
    """The column's place in the subset or -1, the last rank that goes left, the first that goes right, and the gain."""
    places, counters, many = room.places, room.counters, len(targets.classes) > 0
    chosen, last, following, best = -1, 0, 0, -2 * node.tolerance
    drawn, varied = 0, False
    while drawn < len(columns) and (drawn < tried or not varied):
        other = room.swaps[drawn] = drawn + below(mixed(key, drawn + 2), len(columns) - drawn)
        places[drawn], places[other] = places[other], places[drawn]
        column = columns[places[drawn]]
        if many:
            held = count_ranks(targets, ranked.ranks[column], ranked.distinct[column], rows, counters, True)
            best, cut = best_for_classes(targets, counters, held, len(rows), node, best)
        else:
            held = count_ranks(targets, ranked.ranks[column], ranked.distinct[column], rows, counters, False)
            best, cut = best_for_numbers(counters, held, len(rows), node, best)
        if cut:
            chosen, last, following = places[drawn], counters.ranks[cut - 1], counters.ranks[cut]
        drawn, varied = drawn + 1, varied or held > 1
    for undone in range(drawn - 1, -1, -1):
        places[undone], places[room.swaps[undone]] = places[room.swaps[undone]], places[undone]
    return chosen, last, following, best


@inline
def _partition(rows: Indices, cells: Any, most: Any, spare: Indices) -> int:
    """Put the rows whose cell is at most `most` first, each side in its old order. Returns how many they are."""
    left, right = np.uint64(0), np.uint64(0)
    for row in rows:
        rows[left] = spare[right] = row
        goes_left = np.uint64(cells[row] <= most)
        left, right = left + goes_left, right + np.uint64(1) - goes_left
    for place in range(right):
        rows[left + np.uint64(place)] = spare[place]
    return int(np.int64(left))


@inline
def _add_leaf(targets: Targets, rows: Indices, tests: Indices, node: Node, totals: Floats, outputs: Outputs) -> None:
    for label in range(len(totals) if len(targets.classes) else 0):
        if totals[label]:
            for row in tests:
                outputs.predictions[label, row] += totals[label] / node.weight
    if len(targets.classes):
        return
    value = node.mean * outputs.step
    if len(outputs.fitted):
        curvature = 0.0
        for row in rows:
            curvature += targets.weights[row] * outputs.curvatures[row] / node.weight
        value = value / curvature if curvature > 1e-150 else 0.0
        for row in rows:
            outputs.fitted[row] += value
    for row in tests:
        outputs.predictions[0, row] += value


@subroutine
def grow(
    ranked: Ranked, columns: Ints, targets: Targets, limits: Limits, key: int, outputs: Outputs, room: Room
) -> None:
    """On the training rows that have any weight."""
    stack, totals, many, count = room.stack, room.counters.totals, len(targets.classes) > 0, 0
    for row, weight in enumerate(targets.weights):
        room.rows[count] = row
        count += weight > 0
    for row in range(len(room.test_rows)):
        room.test_rows[row] = row
    every_node = len(outputs.gains) > 0 or len(outputs.fitted) > 0
    start, stop, first_test, stop_test, depth, height = 0, count, 0, len(room.test_rows), 0, 0
    while count:
        rows, tests, place = room.rows[start:stop], room.test_rows[first_test:stop_test], -1
        if every_node or len(tests):
            node = _describe(targets, rows, totals, limits.least_leaf, many)
            if node.tolerance and depth < limits.depth and len(rows) >= 2 * limits.least_leaf:
                place, last, following, gain = _best_split(
                    ranked, columns, targets, rows, node, limits.tried, key, room
                )
            if place < 0:
                _add_leaf(targets, rows, tests, node, totals, outputs)
        if place < 0:
            if not height:
                return
            height -= 1
            start, stop, first_test, stop_test, depth, key = stack[height]
            continue
        column = columns[place]
        if len(outputs.gains):
            outputs.gains[place] += max(gain, 0.0)
        low, high = ranked.values[column, last], ranked.values[column, following]
        threshold = low + (high - low) * _PAST_HALFWAY
        middle = start + _partition(rows, ranked.ranks[column], last, room.spare)
        tested = first_test + _partition(tests, ranked.test[column], threshold if threshold < high else low, room.spare)
        now = start, middle, first_test, tested, depth + 1, mixed(key, 0)
        later = middle, stop, tested, stop_test, depth + 1, mixed(key, 1)
        if middle - start > stop - middle:  # Taking the smaller side first keeps the stack short.
            now, later = later, now
        for field, value in enumerate(later):
            stack[height, field] = value
        height += 1
        start, stop, first_test, stop_test, depth, key = now
