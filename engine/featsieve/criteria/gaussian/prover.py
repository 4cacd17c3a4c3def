"""The compiled complete searches of a Gaussian criterion. They return contenders, which the evaluator scores afresh."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from featsieve.arrays import bounds_of, ranges
from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import SchurStack, stack_of
from featsieve.compiled.factor import Covariances, block_of
from featsieve.compiled.lanes import WIDTH, padded
from featsieve.criteria.gaussian.bound_kernel import SearchPath, explore, probe
from featsieve.criteria.gaussian.exhaustive_kernel import enumerate_subsets
from featsieve.subsets.moves import NONE, Moves
from featsieve.subsets.nodes import FREE, KEPT, OUT, Goal, OpenNodes
from featsieve.types import Floats, Ints

_CONTENDERS = 256
"""A kernel returns once it has found so many, so that the thresholds can rise."""
_DOWNDATE_MARGIN = 1e-10
"""Removing units subtracts from the J of a larger set, whose rounding errors stay behind: at most this share of it."""


class _Inverted(NamedTuple):
    """A node's largest subset, in the form from which its free columns can be removed."""

    matrices: Floats
    """The inverse covariances on the free columns, followed by any traced matrices between two such inverses."""
    vectors: Floats
    """The vectors times those inverses."""
    forms: Floats
    log_determinants: Floats

    @property
    def removal_losses(self) -> Floats:
        """By column: what the quadratic forms lose without it."""
        count = len(self.vectors)
        diagonals = self.matrices.diagonal(axis1=1, axis2=2)
        gains = (self.vectors**2).sum(axis=1)
        if len(self.matrices) > count:
            gains += diagonals[count:]
        return np.asarray((gains / diagonals[:count]).sum(axis=0))


class _Root(NamedTuple):
    """The node that a kernel starts from."""

    free: Ints
    """Its free units. The kernel numbers them by their places here."""
    stack: SchurStack
    starts: Ints
    goal: Goal


class Prover:
    """The `CompleteSearch` of a criterion that is a quadratic form."""

    def __init__(
        self, covariances: Covariances, vectors: Floats, combination: Combination, starts: Ints, columns: Ints
    ) -> None:
        """Unit u is columns[starts[u] : starts[u + 1]]. The free units come first, then the included ones."""
        self._matrices = block_of(covariances, columns)
        self._vectors = vectors[..., columns]
        self._combination = combination
        self._starts = starts
        self._widths = np.diff(starts)
        self._forward: SchurStack | None = None

    def enumerates(self, count: int) -> bool:
        """Only where each free unit is one column."""
        return bool(self._starts[count] == count)

    def enumerate(self, count: int, first: Ints, quota: int, threshold: float) -> tuple[int, Moves]:
        forced = int(self._starts[-1]) - count
        depth = forced + len(first)
        if self._forward is None or len(self._forward.forms) < depth:
            # The kernel wants the included columns first.
            matrices = np.roll(self._matrices, forced, (1, 2))
            vectors = np.roll(self._vectors, forced, 2)
            self._forward = stack_of(matrices, vectors, depth, sign=1.0, forms=0.0, log_determinants=0.0)
        found = np.empty((_CONTENDERS, len(first)), np.int64)
        scored, filled = enumerate_subsets(
            self._forward, self._combination, forced, first.copy(), quota, threshold, found
        )
        return scored, Moves.fresh(found[:filled])

    @cached_property
    def _path(self) -> SearchPath:
        return SearchPath.empty(len(self._widths), padded(self._starts[-1]) + WIDTH)

    def explore(self, roles: np.ndarray, share: float, goal: Goal, quota: int) -> tuple[int, Moves, OpenNodes]:
        free, stack, starts, goal = self._start_at(roles, goal)
        found = np.full((_CONTENDERS + len(free), len(free)), NONE)
        scored, filled, depth = explore(stack, self._combination, starts, goal, self._path, share, quota, found)
        removed = np.append(free, NONE)[found[:filled]]
        contenders = Moves(np.flatnonzero(roles != OUT), removed, drops=len(free))
        return scored, contenders, self._left_on_path(roles, free, depth)

    def probe(self, roles: np.ndarray, goal: Goal, descents: int, random: np.random.Generator) -> float:
        free, stack, starts, goal = self._start_at(roles, goal)
        return probe(stack, self._combination, starts, goal, self._path, random.random((descents, len(free))))

    def _start_at(self, roles: np.ndarray, goal: Goal) -> _Root:
        """Put the node in the path's first row."""
        inverted = self._invert(roles)
        # Deep in the search only the least useful units are still free. Put last, they share few groups of lanes.
        free = np.flatnonzero(roles == FREE)
        starts = bounds_of(self._widths[free])[:-1]
        order = np.argsort(-np.add.reduceat(inverted.removal_losses, starts), kind="stable")
        free = free[order]
        columns = ranges(starts[order], self._widths[free])
        stack = stack_of(
            inverted.matrices[:, columns[:, None], columns],
            inverted.vectors[..., columns],
            depth=len(columns),
            sign=-1.0,
            forms=inverted.forms,
            log_determinants=inverted.log_determinants,
        )

        path = self._path
        kept = roles == KEPT
        path.free[0, : len(free)] = np.arange(len(free))
        path.free_count[0] = len(free)
        path.kept[0] = kept.sum()
        path.kept_cost[0] = goal.costs[kept].sum()
        path.cost[0] = goal.costs[roles != OUT].sum()

        margin = _DOWNDATE_MARGIN * np.abs(inverted.forms).sum()
        goal = goal._replace(thresholds=goal.thresholds - margin, costs=goal.costs[free])
        return _Root(free, stack, bounds_of(self._widths[free]), goal)

    def _invert(self, roles: np.ndarray) -> _Inverted:
        included = np.full(len(self._widths) - len(roles), KEPT)
        by_column = np.repeat(np.append(roles, included), self._widths)
        kept = np.flatnonzero(by_column == KEPT)
        columns = np.concatenate([kept, np.flatnonzero(by_column == FREE)])
        block = self._matrices[:, columns[:, None], columns]
        count = len(self._vectors)
        lower = np.linalg.cholesky(block[:count])
        whitener = np.linalg.inv(lower)
        whitened = self._vectors[..., columns] @ whitener.mT
        forms = (whitened**2).sum(axis=(1, 2))
        to_free = whitener[..., len(kept) :]
        matrices = to_free.mT @ to_free
        if len(block) > count:
            traced = whitener @ block[count:] @ whitener.mT
            forms += traced.trace(axis1=1, axis2=2)
            matrices = np.concatenate([matrices, to_free.mT @ traced @ to_free])
        log_determinants = 2 * np.log(lower.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return _Inverted(matrices, whitened @ to_free, forms, log_determinants)

    def _left_on_path(self, roles: np.ndarray, free: Ints, depth: int) -> OpenNodes:
        """One node for each node on the path: its children that have not been visited."""
        path = self._path
        roles = roles.copy()
        rows = []
        shares = []
        for node in range(depth + 1):
            turn = path.turn[node]
            visited = free[path.free[node, :turn]]
            roles[visited] = KEPT
            unvisited_share = path.shares[node, turn : path.free_count[node]].sum()
            if unvisited_share:
                rows.append(roles.copy())
                shares.append(unvisited_share)
            roles[visited[-1:]] = OUT  # The last child that was visited is the next node on the path.
        return OpenNodes(np.array(rows, roles.dtype).reshape(-1, len(roles)), np.array(shares))
