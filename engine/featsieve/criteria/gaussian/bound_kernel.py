"""Branch and bound below one node, removing units by eliminating their columns from the inverse covariances.

A node is a set of units, of which some are kept and the others free. With the free ones ordered by what their removal
costs, most first, child i removes the i-th and keeps those before it. So the largest subtrees have the lowest bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import TWO_MEANS, TWO_TRACES, Layout, Tree, children, descend, layout_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, store
from featsieve.subsets.nodes import LEAST_SHARE, Goal
from featsieve.types import Floats, Ints


class Path(NamedTuple):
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
    kept_cost: Floats
    cost: Floats
    level: Ints
    first_column: Ints
    """No free unit has a column before this, so the tree need not keep those up to date."""
    by_column: Floats

    @staticmethod
    def empty(units: int, columns: int) -> "Path":
        free_count, turn, kept, level, first_column = np.zeros((5, units + 1), np.int64)
        (bounds, shares), (kept_cost, cost) = np.zeros((2, units + 1, units)), np.zeros((2, units + 1))
        free, by_column = np.zeros((units + 1, units), np.int64), np.zeros(columns)
        return Path(free, bounds, shares, free_count, turn, kept, kept_cost, cost, level, first_column, by_column)


@inline
def _remove(tree: Tree, layout: Layout, level: int, first: int, stop: int, needed_from: int) -> int:
    for column in range(first, stop):
        descend(
            tree,
            layout,
            level + column - first,
            column,
            needed_from if column == stop - 1 else min(needed_from, column),
        )
    return level + stop - first


@inline
def _rank_children(tree: Tree, layout: Layout, combination: Combination, starts: Ints, path: Path, depth: int) -> None:
    free, bounds, level = path.free[depth], path.bounds[depth], path.level[depth]
    for start in range(path.first_column[depth] & -WIDTH, starts[-1], WIDTH):
        store(path.by_column, start, children(tree, layout, combination, level, -1, start))
    for place in range(path.free_count[depth]):
        unit = free[place]
        column = starts[unit + 1] - 1
        bound = path.by_column[column]
        if column > starts[unit]:
            below = _remove(tree, layout, level, starts[unit], column, column)
            lanes = children(tree, layout, combination, below, -1, column & -WIDTH)
            store(path.by_column, len(path.by_column) - WIDTH, lanes)
            bound = path.by_column[len(path.by_column) - WIDTH + column % WIDTH]
        while place and bounds[place - 1] > bound:
            free[place], bounds[place] = free[place - 1], bounds[place - 1]
            place -= 1
        free[place], bounds[place] = unit, bound


@inline
def _share_out(goal: Goal, path: Path, depth: int, size: int, share: float) -> None:
    """Prune the children below which no subset can matter, and deal the node's share among the others."""
    count, shares = path.free_count[depth], path.shares[depth]
    kept_cost, weights = path.kept_cost[depth], 0.0
    threshold = math.inf
    for place in range(count - 1, -1, -1):
        smallest = path.kept[depth] + place
        if smallest <= size - 2:
            threshold = min(threshold, goal.thresholds[smallest])
        shares[place] = 0.0 if path.bounds[depth, place] <= threshold else 1.0
    weight = 1.0
    for place in range(count):
        shares[place] *= weight * (kept_cost <= goal.allowance)
        kept_cost += goal.costs[path.free[depth, place]]
        weights += shares[place]
        if shares[place]:
            # Work grows about as the root of the count of subsets below a child, which falls by this ratio.
            ratio = (goal.high - path.kept[depth] - place) / (count - 1.0 - place)
            weight = max(weight * math.sqrt(min(max(ratio, 0.01), 0.9)), 1e-3)
    for place in range(count):
        if shares[place]:
            shares[place] = max(shares[place] * share / weights, LEAST_SHARE)


@inline
def _enter(tree: Tree, layout: Layout, starts: Ints, goal: Goal, path: Path, depth: int, turn: int) -> None:
    """Put a node's child on the path."""
    free, child = path.free[depth], depth + 1
    unit, first_unit = free[turn], len(starts) - 1
    path.free_count[child] = path.free_count[depth] - turn - 1
    for place in range(path.free_count[child]):
        path.free[child, place] = free[turn + 1 + place]
        first_unit = min(first_unit, free[turn + 1 + place])
    path.first_column[child] = starts[first_unit]
    path.kept[child], path.kept_cost[child] = path.kept[depth] + turn, path.kept_cost[depth]
    for place in range(turn):
        path.kept_cost[child] += goal.costs[free[place]]
    path.cost[child] = path.cost[depth] - goal.costs[unit]
    path.level[child] = _remove(tree, layout, path.level[depth], starts[unit], starts[unit + 1], starts[first_unit])


@inline
def _walk(
    tree: Tree,
    layout: Layout,
    combination: Combination,
    starts: Ints,
    goal: Goal,
    path: Path,
    share: float,
    quota: int,
    found: Ints,
) -> tuple[int, int, int]:
    root_size = path.kept[0] + path.free_count[0]
    scored, filled, depth = 0, 0, 0
    while True:
        depth = max(depth, 0)  # Spares every index below the check for a negative one.
        size = root_size - depth
        _rank_children(tree, layout, combination, starts, path, depth)
        scored += path.free_count[depth]
        for place in range(path.free_count[depth]):
            unit = path.free[depth, place]
            affordable = path.cost[depth] - goal.costs[unit] <= goal.allowance
            if affordable and path.bounds[depth, place] > goal.thresholds[size - 1]:
                for above in range(depth):
                    found[filled, above] = path.free[above, path.turn[above] - 1]
                found[filled, depth] = unit
                filled += 1
        _share_out(goal, path, depth, size, share)
        path.turn[depth] = 0

        while depth >= 0:
            while path.turn[depth] < path.free_count[depth] and not path.shares[depth, path.turn[depth]]:
                path.turn[depth] += 1
            if path.turn[depth] < path.free_count[depth]:
                break
            depth -= 1
        if depth < 0 or scored + path.free_count[depth] > quota or filled + path.free_count[0] > len(found):
            return scored, filled, depth

        turn = path.turn[depth]
        path.turn[depth] += 1
        share = path.shares[depth, turn]
        _enter(tree, layout, starts, goal, path, depth, turn)
        depth += 1


@kernel
def explore(
    tree: Tree, combination: Combination, starts: Ints, goal: Goal, path: Path, share: float, quota: int, found: Ints
) -> tuple[int, int, int]:
    """Search below the node in the path's first row, until it is done, `quota` is spent or `found` is nearly full.

    Each row of `found` lists the units that a contender has removed. Returns how many subsets were scored, how many
    were found, and the depth at which the path was left: -1 if nothing is left.
    """
    layout = layout_of(tree, combination)
    if layout == TWO_MEANS:
        return _walk(tree, TWO_MEANS, combination, starts, goal, path, share, quota, found)
    if layout == TWO_TRACES:
        return _walk(tree, TWO_TRACES, combination, starts, goal, path, share, quota, found)
    return _walk(tree, layout, combination, starts, goal, path, share, quota, found)


@kernel
def probe(tree: Tree, combination: Combination, starts: Ints, goal: Goal, path: Path, draws: Floats) -> float:
    """Knuth's estimate of how many subsets `explore` would score, from one random descent for each row of `draws`."""
    root_size, layout, total = path.kept[0] + path.free_count[0], layout_of(tree, combination), 0.0
    for descent in range(len(draws)):
        like_it = 1.0
        for depth in range(draws.shape[1]):
            _rank_children(tree, layout, combination, starts, path, depth)
            _share_out(goal, path, depth, root_size - depth, 1.0)
            total += like_it * path.free_count[depth]
            turn, passed = -1, 0.0
            for place in range(path.free_count[depth]):
                if path.shares[depth, place] and passed <= draws[descent, depth]:
                    turn, passed = place, passed + path.shares[depth, place]
            if turn < 0:
                break
            like_it /= path.shares[depth, turn]
            _enter(tree, layout, starts, goal, path, depth, turn)
    return total / len(draws)
