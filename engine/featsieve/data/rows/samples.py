"""Some of a table's rows, with all that is known of them but their features."""

from dataclasses import dataclass, replace

import numpy as np

from featsieve.data.rows.copies import copies_in
from featsieve.data.rows.structure import Structure
from featsieve.data.rows.synthetic import synthetic_in
from featsieve.data.table import Table
from featsieve.targets import Labels, Target
from featsieve.types import Bools, Floats, Ints

Split = tuple[Ints, Ints]
"""Training rows and test rows."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows of a table. Its methods speak of them by their places here, and not in the table."""

    rows: Ints
    """Their places in the table."""
    labels: Labels
    target: Target
    """It has just the classes that these rows hold."""
    structure: Structure
    weights: Floats | None = None

    @staticmethod
    def of(table: Table, copies: Ints | None = None) -> "Samples":
        """With the units and times that the table names."""
        rows = len(table.labels)
        periods = None if table.order is None else np.unique(table.order, return_inverse=True)[1]
        structure = Structure(rows, table.groups, periods, copies)
        return Samples(np.arange(rows), table.labels, table.info.target_kind, structure, table.weights)

    @staticmethod
    def examined(table: Table) -> "Samples":
        """As `of`, with the copies and the synthetic rows that a look at the cells finds."""
        samples = Samples.of(table, copies_in(table))
        synthetic = synthetic_in(table)
        return samples if synthetic is None else samples._with_synthetic(synthetic)

    def _with_synthetic(self, synthetic: Bools) -> "Samples":
        """The real rows of each class take over the weight of its synthetic ones."""
        real_weights = np.where(synthetic, 0.0, self.row_weights)
        real_totals = np.bincount(self.labels, real_weights)
        factors = np.bincount(self.labels, self.row_weights) / np.where(real_totals > 0, real_totals, 1)
        structure = replace(self.structure, synthetic=synthetic)
        return replace(self, structure=structure, weights=real_weights * factors[self.labels])

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, places: Ints) -> "Samples":
        target, labels = self.target.narrowed(self.labels[places])
        weights = None if self.weights is None else self.weights[places]
        return Samples(self.rows[places], labels, target, self.structure.take(places), weights)

    @property
    def classes(self) -> list[str]:
        return list(self.target.classes)

    @property
    def strata(self) -> Ints:
        return self.target.strata(self.labels)

    @property
    def groups(self) -> Ints | None:
        return self.structure.units

    @property
    def copies(self) -> Ints | None:
        return self.structure.copies

    @property
    def blocks(self) -> Ints | None:
        return self.structure.blocks

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def balanced_weights(self) -> Floats:
        """The rows' weights, scaled so that each class has the same total, and all of them a total of 1."""
        classes = self.target.class_of(self.labels)
        totals = np.bincount(classes, self.row_weights)
        return self.row_weights / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))[classes]

    def drawn_evenly(self, count: int, random: np.random.Generator) -> Ints:
        """The places of at most `count` rows, ascending, with as many of each class as that leaves room for."""
        if len(self) <= count:
            return np.arange(len(self))
        strata = self.strata
        sizes = np.bincount(strata)
        parts = []
        room = count
        for served, stratum in enumerate(np.argsort(sizes, kind="stable")):
            share = max(room // (len(sizes) - served), 2)
            parts.append(random.choice(np.flatnonzero(strata == stratum), min(share, sizes[stratum]), replace=False))
            room -= len(parts[-1])
        return np.sort(np.concatenate(parts))

    def drawn(self, among: Ints, count: int | None, seed: int = 0) -> Ints:
        """About `count` of the places `among`, ascending, drawn so that each class keeps its share and a row."""
        if count is None or len(among) <= count:
            return among
        random = np.random.default_rng(seed)
        strata = self.strata[among]
        classes = [among[strata == stratum] for stratum in np.flatnonzero(np.bincount(strata))]
        parts = [random.choice(rows, max(len(rows) * count // len(among), 1), replace=False) for rows in classes]
        return np.sort(np.concatenate(parts))
