"""The cells of a table that is mostly zeros."""

from dataclasses import dataclass

import numpy as np

from featsieve.arrays import ranges
from featsieve.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class SparseValues:
    """Features by rows, stored by the cells that are not zero. A missing cell is a stored NaN."""

    starts: Ints
    """Feature f has the entries from starts[f] up to starts[f + 1]."""
    rows: Ints
    """Each entry's row, ascending within a feature."""
    cells: Floats
    height: int
    """How many rows the table has."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.height

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.rows.nbytes + self.cells.nbytes

    def dense(self, features: Ints) -> Floats:
        lengths = self.starts[features + 1] - self.starts[features]
        entries = ranges(self.starts[features], lengths)
        values = np.zeros((len(features), self.height))
        values[np.repeat(np.arange(len(features)), lengths), self.rows[entries]] = self.cells[entries]
        return values
