"""A batch of subsets, written as edits to the one subset that they are near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsieve.types import Bools, Ints

Subset = tuple[int, ...]
NONE = -1
"""Pads a row of edits. As an index it reads an array's last entry, which is kept for that."""
NOTHING: Ints = np.empty(0, np.int64)


class Moves(NamedTuple):
    """Each row of `edits` is one subset: `base` without the row's first `drops` entries, and with the rest.

    Unused entries are NONE. Searches write moves in features, and the evaluator hands them to a scorer in columns.
    """

    base: Ints
    edits: Ints
    drops: int
    is_fresh: bool = False
    """Whether the subsets were listed outright, which asks for scores that owe nothing to a base."""

    @staticmethod
    def fresh(subsets: Ints) -> "Moves":
        """One subset a row, padded with NONE."""
        return Moves(NOTHING, subsets, 0, True)

    @staticmethod
    def adding(base: Sequence[int] | Ints, added: Ints) -> "Moves":
        """The base with each of `added` in turn."""
        return Moves(np.array(base, np.int64), added.reshape(-1, 1), 0)

    @staticmethod
    def removing(base: Sequence[int] | Ints, removed: Ints) -> "Moves":
        """The base without each of `removed` in turn."""
        return Moves(np.array(base, np.int64), removed.reshape(-1, 1), 1)

    @staticmethod
    def swapping(base: Sequence[int] | Ints, removed: Ints, added: Ints) -> "Moves":
        """The base with each of `removed` replaced by the same entry of `added`."""
        edits = np.empty((len(added), 2), np.int64)
        edits[:, 0] = removed
        edits[:, 1] = added
        return Moves(np.array(base, np.int64), edits, 1)

    @staticmethod
    def listing(subsets: Sequence[Sequence[int] | Ints]) -> "Moves":
        """These subsets, which may differ in size."""
        edits = np.full((len(subsets), max(map(len, subsets), default=0)), NONE)
        for row, subset in zip(edits, subsets, strict=True):
            row[: len(subset)] = subset
        return Moves.fresh(edits)

    @staticmethod
    def marked(masks: Bools) -> "Moves":
        """The subsets that the rows of `masks` mark."""
        return Moves.fresh(packed(masks.nonzero()[1], masks.sum(axis=1)))

    @property
    def total(self) -> int:
        """How many subsets there are."""
        return len(self.edits)

    @property
    def arrays(self) -> tuple[Ints, Ints, int]:
        """The moves as a kernel takes them."""
        return self.base, self.edits, self.drops

    def take(self, rows: Ints | Bools | slice) -> "Moves":
        return Moves(self.base, self.edits[rows], self.drops, self.is_fresh)

    def subset(self, row: int) -> Subset:
        edits = self.edits[row].tolist()
        members = set(self.base.tolist())
        members.difference_update(edits[: self.drops])
        members.update(edits[self.drops :])
        members.discard(NONE)
        return tuple(sorted(members))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each subset's sum of `values`, whose last entry must be a zero for NONE to index."""
        edited = values[self.edits]
        if self.drops:
            edited[:, : self.drops] *= -1
        sums: np.ndarray = edited[:, 0] if edited.shape[1] == 1 else edited.sum(axis=1)
        if len(self.base):
            sums = sums + values[self.base].sum()
        return sums

    def compacted(self) -> tuple[Ints, "Moves"]:
        """The entries that the moves name, ascending, and the same moves in terms of their places there."""
        named = np.setdiff1d(np.append(self.base, self.edits), NONE)
        edits = np.where(self.edits == NONE, NONE, named.searchsorted(self.edits))
        return named, Moves(named.searchsorted(self.base), edits, self.drops, self.is_fresh)

    def afresh(self) -> "Moves":
        """The same subsets with no base, each ascending: the one form in which a subset's score is defined."""
        members = np.empty((self.total, len(self.base) + self.edits.shape[1] - self.drops), np.int64)
        members[:, : len(self.base)] = self.base
        members[:, len(self.base) :] = self.edits[:, self.drops :]
        for dropped in self.edits[:, : self.drops].T:
            members[members == dropped[:, None]] = NONE
        members.view(np.uint64).sort(axis=1)  # As unsigned, NONE sorts last.
        return Moves.fresh(members)


def packed(members: Ints, counts: Ints) -> Ints:
    """Rows of the given lengths, cut from `members` in order and padded with NONE."""
    rows = np.full((len(counts), counts.max(initial=0)), NONE)
    rows[np.arange(rows.shape[1]) < counts[:, None]] = members
    return rows
