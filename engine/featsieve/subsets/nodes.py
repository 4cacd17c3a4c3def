"""The parts of the space of subsets that branch and bound has still to search."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featsieve.types import Array, Floats, Ints

OUT, FREE, KEPT = range(3)
LEAST_SHARE = 1e-300
"""A share of 0 means pruned, so no other may underflow to it."""


class Goal(NamedTuple):
    """What a subset must be for branch and bound to want it."""

    thresholds: Floats
    """By size: the J that a subset must pass to matter. Infinite for a size that was not asked for."""
    high: int
    """The largest size."""
    costs: Floats
    """By unit."""
    allowance: float
    """What they may cost together."""


@dataclass(frozen=True)
class OpenNodes:
    """A stack of nodes. A node holds the subsets with all of its kept units and some, not all, of its free ones."""

    roles: Array
    """Nodes x units: OUT, FREE or KEPT."""
    shares: Array
    """A rough measure of each node's share of the whole search."""

    def take(self, rows: slice | Ints) -> "OpenNodes":
        return OpenNodes(self.roles[rows], self.shares[rows])

    @staticmethod
    def stacked(parts: list["OpenNodes"]) -> "OpenNodes":
        roles = np.concatenate([part.roles for part in parts])
        shares = np.concatenate([part.shares for part in parts])
        return OpenNodes(roles, shares)

    @staticmethod
    def children(roles: np.ndarray, order: Ints, shares: Floats) -> "OpenNodes":
        """The node's children that have a share, first child on top: child i drops order[i] and keeps those before."""
        turns = np.flatnonzero(shares)[::-1, None]
        rows = np.tile(roles, (len(turns), 1))
        places = np.arange(len(order))
        ordered = np.where(places < turns, KEPT, FREE)
        ordered[places == turns] = OUT
        rows[:, order] = ordered
        return OpenNodes(rows, shares[turns[:, 0]])
