"""The compiled complete searches of a Gaussian criterion. They return contenders, which the evaluator scores afresh."""

from functools import cached_property

import numpy as np

from featsieve.arrays import bounds_of, ranges
from featsieve.compiled.combination import Combination
from featsieve.compiled.elimination import Tree, tree_of
from featsieve.compiled.factor import Covariances, block_of
from featsieve.compiled.lanes import WIDTH, padded
from featsieve.criteria.gaussian.bound_kernel import Path, explore, probe
from featsieve.criteria.gaussian.exhaustive_kernel import enumerate_subsets
from featsieve.subsets.moves import NONE, Moves
from featsieve.subsets.nodes import FREE, KEPT, OUT, Goal, OpenNodes
from featsieve.types import Floats, Ints

_CONTENDERS = 256
# Removing units subtracts from the J of a larger set, whose rounding errors stay behind.
_DOWNDATE_MARGIN = 1e-10


class Prover:
    def __init__(
        self, covariances: Covariances, vectors: Floats, combination: Combination, starts: Ints, columns: Ints
    ) -> None:
        """Unit u is columns[starts[u] : starts[u + 1]]. The free units come first, then the included ones."""
        self._matrices = block_of(covariances, columns)
        self._vectors = vectors[..., columns]
        self._combination = combination
        self._starts = starts
        self._widths = np.diff(starts)
        self._forward: Tree | None = None

    def enumerates(self, count: int) -> bool:
        return bool(self._starts[count] == count)

    def enumerate(self, count: int, first: Ints, quota: int, threshold: float) -> tuple[int, Moves]:
        forced = int(self._starts[-1]) - count
        if self._forward is None or len(self._forward.forms) < forced + len(first):
            matrices, vectors = np.roll(self._matrices, forced, (1, 2)), np.roll(self._vectors, forced, 2)
            self._forward = tree_of(matrices, vectors, forced + len(first), 1.0, 0.0, 0.0)
        found = np.empty((_CONTENDERS, len(first)), np.int64)
        scored, filled = enumerate_subsets(
            self._forward, self._combination, forced, first.copy(), quota, threshold, found
        )
        return scored, Moves.fresh(found[:filled])

    @cached_property
    def _path(self) -> Path:
        return Path.empty(len(self._widths), padded(self._starts[-1]) + WIDTH)

    def explore(self, roles: np.ndarray, share: float, goal: Goal, quota: int) -> tuple[int, Moves, OpenNodes]:
        free, arguments = self._at_root(roles, goal)
        found = np.full((_CONTENDERS + len(free), len(free)), NONE)
        scored, filled, depth = explore(*arguments, share, quota, found)
        contenders = Moves(np.flatnonzero(roles != OUT), np.append(free, NONE)[found[:filled]], len(free))
        return scored, contenders, self._left_on_path(roles, free, depth)

    def probe(self, roles: np.ndarray, goal: Goal, descents: int, random: np.random.Generator) -> float:
        free, arguments = self._at_root(roles, goal)
        return probe(*arguments, random.random((descents, len(free))))

    def _at_root(self, roles: np.ndarray, goal: Goal) -> tuple[Ints, tuple[Tree, Combination, Ints, Goal, Path]]:
        (tree, free), path, kept = self._inverted(roles), self._path, roles == KEPT
        path.free[0, : len(free)] = np.arange(len(free))
        path.free_count[0], path.kept[0] = len(free), kept.sum()
        path.kept_cost[0], path.cost[0] = goal.costs[kept].sum(), goal.costs[roles != OUT].sum()
        goal = goal._replace(
            thresholds=goal.thresholds - _DOWNDATE_MARGIN * np.abs(tree.forms[0]).sum(), costs=goal.costs[free]
        )
        return free, (tree, self._combination, bounds_of(self._widths[free]), goal, path)

    def _inverted(self, roles: np.ndarray) -> tuple[Tree, Ints]:
        """The tree whose root is the node's largest subset, and the free units in the order of its columns."""
        by_column = np.repeat(np.append(roles, np.full(len(self._widths) - len(roles), KEPT)), self._widths)
        kept = np.flatnonzero(by_column == KEPT)
        columns = np.concatenate([kept, np.flatnonzero(by_column == FREE)])
        block, count = self._matrices[:, columns[:, None], columns], len(self._vectors)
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
        # Deep in the search only the least useful units are still free. Put last, they share few groups of lanes.
        vectors, diagonals = whitened @ to_free, matrices.diagonal(axis1=1, axis2=2)
        gains = (vectors**2).sum(axis=1) + (diagonals[count:] if len(block) > count else 0)
        free = np.flatnonzero(roles == FREE)
        starts = bounds_of(self._widths[free])[:-1]
        order = np.argsort(-np.add.reduceat((gains / diagonals[:count]).sum(axis=0), starts), kind="stable")
        moved = ranges(starts[order], self._widths[free[order]])
        tree = tree_of(
            matrices[:, moved[:, None], moved], vectors[..., moved], len(moved), -1.0, forms, log_determinants
        )
        return tree, free[order]

    def _left_on_path(self, roles: np.ndarray, free: Ints, depth: int) -> OpenNodes:
        """One node for each node on the path: its children that have not been visited."""
        path, roles = self._path, roles.copy()
        rows, shares = [], []
        for node in range(depth + 1):
            turn, count = path.turn[node], path.free_count[node]
            visited = free[path.free[node, :turn]]
            roles[visited] = KEPT
            if share := path.shares[node, turn:count].sum():
                rows.append(roles.copy())
                shares.append(share)
            roles[visited[-1:]] = OUT
        return OpenNodes(np.array(rows, roles.dtype).reshape(-1, len(roles)), np.array(shares))
