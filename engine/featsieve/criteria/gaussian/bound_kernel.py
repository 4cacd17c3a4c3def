"""Branch and bound below one node (Narendra and Fukunaga 1977), removing units by eliminating their columns from the
inverse covariances.

A node is a set of units, of which some are kept and the others free. With the free ones ordered by what their removal
costs, most first, child i removes the i-th and keeps those before it. So the largest subtrees have the lowest bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import TWO_MEANS, TWO_TRACES, Layout, SchurStack, children, descend, layout_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, store
from featsieve.subsets.nodes import LEAST_SHARE, Goal
from featsieve.types import Floats, Ints

# A child's share steers only the shards and the random descents. These keep any child from being all but ignored.
_LEAST_RATIO = 0.01
_GREATEST_RATIO = 0.9
_LEAST_WEIGHT = 1e-3


class SearchPath(NamedTuple):
    """The nodes from the root to the current one, a row each."""

    free: Ints
    bounds: Floats
    """J of the node without each of `free`."""
    shares: Floats
    """Each child's share of the whole search; 0 for one that is pruned."""
    free_count: Ints
    turn: Ints
    """The next child to visit."""
    kept: Ints
    """How many units the node keeps."""
    kept_cost: Floats
    cost: Floats
    """Of its kept and free units together."""
    level: Ints
    """Its level in the stack of Schur complements."""
    first_column: Ints
    """No free unit has a column before this, so the stack need not keep those up to date."""
    by_column: Floats
    """Scratch: J without each column, and then one spare group of lanes."""

    @staticmethod
    def empty(units: int, columns: int) -> "SearchPath":
        nodes = units + 1
        return SearchPath(
            free=np.zeros((nodes, units), np.int64),
            bounds=np.zeros((nodes, units)),
            shares=np.zeros((nodes, units)),
            free_count=np.zeros(nodes, np.int64),
            turn=np.zeros(nodes, np.int64),
            kept=np.zeros(nodes, np.int64),
            kept_cost=np.zeros(nodes),
            cost=np.zeros(nodes),
            level=np.zeros(nodes, np.int64),
            first_column=np.zeros(nodes, np.int64),
            by_column=np.zeros(columns),
        )


@inline
def _remove(stack: SchurStack, layout: Layout, level: int, first: int, stop: int, needed_from: int) -> int:
    """Eliminate a run of columns, keeping those from `needed_from` on up to date. Returns the level reached."""
    for column in range(first, stop):
        updated_from = needed_from if column == stop - 1 else min(needed_from, column)
        descend(stack, layout, level + column - first, column, updated_from)
    return level + stop - first


@inline
def _rank_children(
    stack: SchurStack, layout: Layout, combination: Combination, starts: Ints, path: SearchPath, depth: int
) -> None:
    """Find each child's bound, and sort the node's free units by it, lowest first."""
    free = path.free[depth]
    bounds = path.bounds[depth]
    level = path.level[depth]
    for start in range(path.first_column[depth] & -WIDTH, starts[-1], WIDTH):
        store(path.by_column, start, children(stack, layout, combination, level, -1, start))
    for place in range(path.free_count[depth]):
        unit = free[place]
        last_column = starts[unit + 1] - 1
        bound = path.by_column[last_column]
        if last_column > starts[unit]:  # A unit of several columns loses the others first.
            below = _remove(stack, layout, level, starts[unit], last_column, last_column)
            spare = len(path.by_column) - WIDTH
            store(path.by_column, spare, children(stack, layout, combination, below, -1, last_column & -WIDTH))
            bound = path.by_column[spare + last_column % WIDTH]
        # An insertion sort, since the order is nearly the parent's.
        while place and bounds[place - 1] > bound:
            free[place] = free[place - 1]
            bounds[place] = bounds[place - 1]
            place -= 1
        free[place] = unit
        bounds[place] = bound


@inline
def _share_out(goal: Goal, path: SearchPath, depth: int, size: int, share: float) -> None:
    """Prune the children below which no subset can matter, and deal the node's share among the others.

    The node's turn is set to the first child that is left.
    """
    count = path.free_count[depth]
    shares = path.shares[depth]
    # Below a child lie the sizes from its kept units' up to two less than this node's.
    threshold = math.inf
    first = count
    stop = 0
    for place in range(count - 1, -1, -1):
        smallest = path.kept[depth] + place
        if smallest <= size - 2:
            threshold = min(threshold, goal.thresholds[smallest])
        pruned = path.bounds[depth, place] <= threshold
        shares[place] = 0.0 if pruned else 1.0
        first = first if pruned else place
        stop = stop if pruned else max(stop, place + 1)
    path.turn[depth] = first
    if first == count:
        return
    kept_cost = path.kept_cost[depth]
    weight = 1.0
    total_weight = 0.0
    for place in range(stop):
        shares[place] *= weight if kept_cost <= goal.allowance else 0.0
        kept_cost += goal.costs[path.free[depth, place]]
        total_weight += shares[place]
        if shares[place]:
            # Work grows about as the root of the count of subsets below a child, which falls by this ratio.
            ratio = (goal.high - path.kept[depth] - place) / (count - 1.0 - place)
            ratio = min(max(ratio, _LEAST_RATIO), _GREATEST_RATIO)
            weight = max(weight * math.sqrt(ratio), _LEAST_WEIGHT)
    for place in range(first, stop):
        if shares[place]:
            shares[place] = max(shares[place] * share / total_weight, LEAST_SHARE)


@inline
def _enter(
    stack: SchurStack, layout: Layout, starts: Ints, goal: Goal, path: SearchPath, depth: int, turn: int
) -> None:
    """Put a node's child on the path."""
    free = path.free[depth]
    child = depth + 1
    unit = free[turn]
    path.free_count[child] = path.free_count[depth] - turn - 1
    first_unit = len(starts) - 1
    for place in range(path.free_count[child]):
        path.free[child, place] = free[turn + 1 + place]
        first_unit = min(first_unit, free[turn + 1 + place])
    path.first_column[child] = starts[first_unit]
    path.kept[child] = path.kept[depth] + turn
    path.kept_cost[child] = path.kept_cost[depth]
    for place in range(turn):
        path.kept_cost[child] += goal.costs[free[place]]
    path.cost[child] = path.cost[depth] - goal.costs[unit]
    path.level[child] = _remove(stack, layout, path.level[depth], starts[unit], starts[unit + 1], starts[first_unit])


@inline
def _list_contenders(goal: Goal, path: SearchPath, depth: int, size: int, found: Ints, filled: int) -> int:
    """Write the node's children that could enter the result to `found`. Returns how many rows it then has."""
    count = path.free_count[depth]
    if count and path.bounds[depth, count - 1] <= goal.thresholds[size - 1]:  # Not even the best child can.
        return filled
    for place in range(count):
        unit = path.free[depth, place]
        affordable = path.cost[depth] - goal.costs[unit] <= goal.allowance
        if affordable and path.bounds[depth, place] > goal.thresholds[size - 1]:
            for above in range(depth):
                found[filled, above] = path.free[above, path.turn[above] - 1]
            found[filled, depth] = unit
            filled += 1
    return filled


@inline
def _backtrack(path: SearchPath, depth: int) -> int:
    """The depth of the deepest node with a child still to visit, whose turn it then is; or -1."""
    while depth >= 0:
        while path.turn[depth] < path.free_count[depth] and not path.shares[depth, path.turn[depth]]:
            path.turn[depth] += 1
        if path.turn[depth] < path.free_count[depth]:
            break
        depth -= 1
    return depth


@inline
def _walk(
    stack: SchurStack,
    layout: Layout,
    combination: Combination,
    starts: Ints,
    goal: Goal,
    path: SearchPath,
    share: float,
    quota: int,
    found: Ints,
) -> tuple[int, int, int]:
    root_size = path.kept[0] + path.free_count[0]
    scored = 0
    filled = 0
    depth = 0
    while True:
        depth = max(depth, 0)  # Spares every index below the check for a negative one.
        size = root_size - depth
        _rank_children(stack, layout, combination, starts, path, depth)
        scored += path.free_count[depth]
        filled = _list_contenders(goal, path, depth, size, found, filled)
        _share_out(goal, path, depth, size, share)

        depth = _backtrack(path, depth)
        if depth < 0 or scored + path.free_count[depth] > quota or filled + path.free_count[0] > len(found):
            return scored, filled, depth

        turn = path.turn[depth]
        path.turn[depth] += 1
        share = path.shares[depth, turn]
        _enter(stack, layout, starts, goal, path, depth, turn)
        depth += 1


@kernel
def explore(
    stack: SchurStack,
    combination: Combination,
    starts: Ints,
    goal: Goal,
    path: SearchPath,
    share: float,
    quota: int,
    found: Ints,
) -> tuple[int, int, int]:
    """Search below the node in the path's first row, until it is done, `quota` is spent or `found` is nearly full.

    Each row of `found` lists the units that a contender has removed. Returns how many subsets were scored, how many
    were found, and the depth at which the path was left: -1 if nothing is left.
    """
    layout = layout_of(stack, combination)
    if layout == TWO_MEANS:
        return _walk(stack, TWO_MEANS, combination, starts, goal, path, share, quota, found)
    if layout == TWO_TRACES:
        return _walk(stack, TWO_TRACES, combination, starts, goal, path, share, quota, found)
    return _walk(stack, layout, combination, starts, goal, path, share, quota, found)


@inline
def _child_at(path: SearchPath, depth: int, point: float) -> int:
    """The child whose share holds this point between 0 and 1; or -1 if all are pruned."""
    turn = -1
    passed = 0.0
    for place in range(path.free_count[depth]):
        if path.shares[depth, place] and passed <= point:
            turn = place
            passed += path.shares[depth, place]
    return turn


@kernel
def probe(
    stack: SchurStack, combination: Combination, starts: Ints, goal: Goal, path: SearchPath, draws: Floats
) -> float:
    """Knuth's (1975) estimate of how many subsets `explore` would score, by a random descent for each row of draws."""
    root_size = path.kept[0] + path.free_count[0]
    layout = layout_of(stack, combination)
    total = 0.0
    for descent in range(len(draws)):
        nodes_like_it = 1.0
        for depth in range(draws.shape[1]):
            _rank_children(stack, layout, combination, starts, path, depth)
            _share_out(goal, path, depth, root_size - depth, 1.0)
            total += nodes_like_it * path.free_count[depth]
            turn = _child_at(path, depth, draws[descent, depth])
            if turn < 0:
                break
            nodes_like_it /= path.shares[depth, turn]
            _enter(stack, layout, starts, goal, path, depth, turn)
    return total / len(draws)
