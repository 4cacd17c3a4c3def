"""Some of a table's rows, with all that is known of them but their features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.table import Table
from featsieve.targets import Target
from featsieve.types import Floats, Ints

Split = tuple[Ints, Ints]
"""Training rows and test rows."""


@dataclass(frozen=True, eq=False)
class Samples:
    rows: Ints
    """Their places in the table."""
    labels: NDArray[Any]
    """Each one's place in `classes`, or for regression its target."""
    target: Target
    """It has just the classes that these rows hold."""
    groups: Ints | None = None
    order: Floats | None = None
    weights: Floats | None = None
    copies: Ints | None = None
    """A number that rows share if they are copies of one another."""

    @staticmethod
    def of(table: Table, copies: Ints | None = None) -> "Samples":
        rows = np.arange(len(table.labels))
        return Samples(rows, table.labels, table.info.target_kind, table.groups, table.order, table.weights, copies)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, places: Ints) -> "Samples":
        target, labels = self.target.narrowed(self.labels[places])

        def own(column: Any) -> Any:
            return None if column is None else column[places]

        groups, order, weights, copies = map(own, (self.groups, self.order, self.weights, self.copies))
        return Samples(self.rows[places], labels, target, groups, order, weights, copies)

    @property
    def classes(self) -> list[str]:
        return list(self.target.classes)

    @property
    def strata(self) -> Ints:
        return self.target.strata(self.labels)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def balanced_weights(self) -> Floats:
        """The rows' weights, scaled so that each class has the same total, and all of them a total of 1."""
        classes = self.target.class_of(self.labels)
        totals = np.bincount(classes, self.row_weights)
        return self.row_weights / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))[classes]

    @cached_property
    def blocks(self) -> Ints | None:
        """A number that rows share if they must not be parted: their group's, joined with any that has a copy."""
        if self.groups is None or self.copies is None:
            return self.copies if self.groups is None else self.groups
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count = int(self.groups.max()) + 1
        size = count + int(self.copies.max()) + 1
        links = coo_array((np.ones(len(self)), (self.groups, count + self.copies)), (size, size))
        joined: Ints = connected_components(links, directed=False)[1][self.groups].astype(np.int64)
        # A few copies can chain many groups into one, which no fold could hold.
        return (
            joined if np.bincount(joined).max() <= 2 * np.bincount(self.groups).max() + len(self) / 10 else self.groups
        )

    @property
    def block_count(self) -> int:
        """How many of the rows are independent: a unit, or a set of copies, counts once."""
        return len(self) if self.blocks is None else int(np.count_nonzero(np.bincount(self.blocks)))

    def drawn_evenly(self, count: int, random: np.random.Generator) -> Ints:
        """The places of at most `count` rows, ascending, with as many of each class as that leaves room for."""
        if len(self) <= count:
            return np.arange(len(self))
        sizes, parts = np.bincount(self.strata), list[Ints]()
        for place, label in enumerate(np.argsort(sizes, kind="stable")):
            share = max((count - sum(map(len, parts))) // (len(sizes) - place), 2)
            parts.append(random.choice(np.flatnonzero(self.strata == label), min(share, sizes[label]), replace=False))
        return np.sort(np.concatenate(parts))

    def drawn(self, among: Ints, count: int | None, seed: int = 0) -> Ints:
        """About `count` of the places `among`, ascending, drawn so that each class keeps its share and a row."""
        if count is None or len(among) <= count:
            return among
        random, strata = np.random.default_rng(seed), self.strata[among]
        classes = [among[strata == label] for label in np.flatnonzero(np.bincount(strata))]
        parts = [random.choice(rows, max(len(rows) * count // len(among), 1), replace=False) for rows in classes]
        return np.sort(np.concatenate(parts))
