"""The cells of a table that is mostly zeros."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.arrays import bounds_of, ranges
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

    @staticmethod
    def of(matrix: Any) -> "SparseValues":
        """From a SciPy matrix of rows by features, which is left as it is."""
        columns = matrix.tocsc(copy=True).astype(np.float64, copy=False)
        columns.sum_duplicates()
        columns.eliminate_zeros()
        starts = columns.indptr.astype(np.int64, copy=False)
        rows = columns.indices.astype(np.int64, copy=False)
        return SparseValues(starts, rows, columns.data, columns.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.height

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.rows.nbytes + self.cells.nbytes

    def dense(self, features: Ints, rows: Ints | None = None) -> Floats:
        """Some features, by some of the rows or all of them. Only those cells are made."""
        lengths = self.starts[features + 1] - self.starts[features]
        entries = ranges(self.starts[features], lengths)
        owners = np.repeat(np.arange(len(features)), lengths)
        if rows is None:
            values = np.zeros((len(features), self.height))
            values[owners, self.rows[entries]] = self.cells[entries]
            return values
        # The rows that were not asked for all land in one spare place. A row asked for twice fills its last place.
        places = np.full(self.height, len(rows))
        places[rows] = np.arange(len(rows))
        values = np.zeros((len(features), len(rows) + 1))
        values[owners, places[self.rows[entries]]] = self.cells[entries]
        return values.take(places[rows], axis=1)

    def rearranged(self, features: Ints, replaced: dict[int, Floats]) -> "SparseValues":
        """These features, with zeros for a feature of -1, and with the given cells at some of the new places."""
        starts = self.starts[features]
        lengths = np.where(features < 0, 0, np.diff(self.starts)[features])
        # The new entries go after the old ones, from where they are all gathered in their new order.
        rows = [self.rows]
        cells = [self.cells]
        end = len(self.cells)
        for place, column in replaced.items():
            filled = np.flatnonzero(column)
            rows.append(filled)
            cells.append(column[filled])
            starts[place] = end
            lengths[place] = len(filled)
            end += len(filled)
        entries = ranges(starts, lengths)
        return SparseValues(bounds_of(lengths), np.hstack(rows)[entries], np.hstack(cells)[entries], self.height)

    def reduce(self, operation: np.ufunc, entries: NDArray[Any], empty: float) -> NDArray[Any]:
        """For each feature, the operation over one value for each of its entries, or `empty` if it has none."""
        filled = np.diff(self.starts) > 0
        reduced = np.full(len(filled), empty, entries.dtype)
        reduced[filled] = operation.reduceat(entries, self.starts[:-1][filled])
        return reduced
