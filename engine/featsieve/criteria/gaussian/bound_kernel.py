"""Branch and bound below one node, removing units by eliminating their columns from the inverse covariances.

A node is a set of units, of which some are kept and the others free. With the free ones ordered by what their removal
costs, most first, child i removes the i-th and keeps those before it. So the largest subtrees have the lowest bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.boxes import LEAST_SHARE
from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import Tree, children, descend
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, store
from featsieve.types import Floats, Ints


class Path(NamedTuple):
    """The nodes from the root to the current one, a row each."""

    free: Ints
    bounds: Floats
    """J of the node without each of `free`."""
    shares: Floats
    """Each child's share of the whole search; 0 for one that is pruned."""
    count: Ints
    turn: Ints
    """The next child to visit."""
    kept: Ints
    kept_cost: Floats
    cost: Floats
    level: Ints
    by_column: Floats

    @staticmethod
    def empty(units: int, columns: int) -> "Path":
        def integers() -> Ints:
            return np.zeros(units + 1, np.int64)

        rows = (units + 1, units)
        reals = np.zeros((2, units + 1))
        free, bounds, shares = np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows)
        return Path(free, bounds, shares, integers(), integers(), integers(), *reals, integers(), np.zeros(columns))


class Goal(NamedTuple):
    floors: Floats
    """By size: the J that a subset must pass to matter. Infinite for a size that was not asked for."""
    costs: Floats
    allowance: float


@inline
def _remove(tree: Tree, link: int, level: int, first: int, stop: int) -> int:
    for column in range(first, stop):
        descend(tree, link, level + column - first, column, 0)
    return level + stop - first


@inline
def _rank_children(tree: Tree, combination: Combination, starts: Ints, path: Path, depth: int) -> None:
    free, bounds, level = path.free[depth], path.bounds[depth], path.level[depth]
    for start in range(0, starts[-1], WIDTH):
        store(path.by_column, start, children(tree, combination, level, start))
    for place in range(path.count[depth]):
        unit = free[place]
        column = starts[unit + 1] - 1
        bound = path.by_column[column]
        if column > starts[unit]:
            below = _remove(tree, combination.link, level, starts[unit], column)
            store(path.by_column, len(path.by_column) - WIDTH, children(tree, combination, below, column & -WIDTH))
            bound = path.by_column[len(path.by_column) - WIDTH + column % WIDTH]
        while place and bounds[place - 1] > bound:
            free[place], bounds[place] = free[place - 1], bounds[place - 1]
            place -= 1
        free[place], bounds[place] = unit, bound


@inline
def _share_out(goal: Goal, path: Path, depth: int, size: int, share: float) -> None:
    """Prune the children below which no subset can matter, and deal the node's share among the others."""
    count, shares = path.count[depth], path.shares[depth]
    kept_cost, weights = path.kept_cost[depth], 0.0
    floor = math.inf
    for place in range(count - 1, -1, -1):
        smallest = path.kept[depth] + place
        if smallest <= size - 2:
            floor = min(floor, goal.floors[smallest])
        shares[place] = 0.0 if path.bounds[depth, place] <= floor else count - 1.0 - place
    for place in range(count):
        if kept_cost > goal.allowance:
            shares[place] = 0.0
        kept_cost += goal.costs[path.free[depth, place]]
        weights += shares[place]
    for place in range(count):
        if shares[place]:
            shares[place] = max(shares[place] * share / weights, LEAST_SHARE)


@kernel
def explore(
    tree: Tree, combination: Combination, starts: Ints, goal: Goal, path: Path, share: float, quota: int, found: Ints
) -> tuple[int, int, int]:
    """Search below the node in the path's first row, until it is done, `quota` is spent or `found` is nearly full.

    Each row of `found` lists the units that a contender has removed. Returns how many subsets were scored, how many
    were found, and the depth at which the path was left: -1 if nothing is left.
    """
    root_size = path.kept[0] + path.count[0]
    scored, filled, depth = 0, 0, 0
    while True:
        size = root_size - depth
        _rank_children(tree, combination, starts, path, depth)
        scored += path.count[depth]
        for place in range(path.count[depth]):
            unit = path.free[depth, place]
            affordable = path.cost[depth] - goal.costs[unit] <= goal.allowance
            if affordable and path.bounds[depth, place] > goal.floors[size - 1]:
                for above in range(depth):
                    found[filled, above] = path.free[above, path.turn[above] - 1]
                found[filled, depth] = unit
                filled += 1
        _share_out(goal, path, depth, size, share)
        path.turn[depth] = 0

        while depth >= 0:
            while path.turn[depth] < path.count[depth] and not path.shares[depth, path.turn[depth]]:
                path.turn[depth] += 1
            if path.turn[depth] < path.count[depth]:
                break
            depth -= 1
        if depth < 0 or scored + path.count[depth] > quota or filled + path.count[0] > len(found):
            return scored, filled, depth

        turn, free = path.turn[depth], path.free[depth]
        path.turn[depth] += 1
        share, unit = path.shares[depth, turn], free[turn]
        path.count[depth + 1] = path.count[depth] - turn - 1
        for place in range(path.count[depth + 1]):
            path.free[depth + 1, place] = free[turn + 1 + place]
        path.kept[depth + 1] = path.kept[depth] + turn
        path.kept_cost[depth + 1] = path.kept_cost[depth]
        for place in range(turn):
            path.kept_cost[depth + 1] += goal.costs[free[place]]
        path.cost[depth + 1] = path.cost[depth] - goal.costs[unit]
        path.level[depth + 1] = _remove(tree, combination.link, path.level[depth], starts[unit], starts[unit + 1])
        depth += 1
