"""L D L' factors of several covariance matrices on one subset, grown a column at a time.

A column is removed by growing too: its row is the constraint "this column's weight is zero", whose pivot is negative.
So additions, removals and swaps are one routine, and subsets that begin alike share the rows that they have in common.
This is the bordering form of the factorisation (Golub and Van Loan, Matrix Computations, chapter 4).
"""

from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import dot
from featsieve.compiled.jit import inline, subroutine
from featsieve.types import Floats, Ints

_ALWAYS_TABLED_COLUMNS = 256
"""Up to this width, all the covariances are worked out beforehand, even where that takes more room than the rows."""
_TABLE_BYTES = 128 << 20


class Covariances(NamedTuple):
    """Matrices that are each a weighted sum of the classes' scatter matrices, plus a diagonal."""

    table: Floats
    """Columns x columns x matrices; empty where the entries are computed from `rows` when needed."""
    rows: Floats
    """Columns x rows, less their class's mean and sorted by class."""
    bounds: Ints
    """Where each class's rows start, and where the last one's end."""
    mix: Floats
    """Matrices x classes."""
    diagonal: Floats
    """Matrices x columns."""


def covariances_of(rows: Floats, bounds: Ints, mix: Floats, diagonal: Floats) -> Covariances:
    """With every entry in a table where that is small enough, and otherwise with the rows."""
    source = Covariances(np.empty((0, 0, 0)), np.ascontiguousarray(rows), bounds, np.ascontiguousarray(mix), diagonal)
    width, height = rows.shape
    table_bytes = 8 * width**2 * max(mix.shape)
    if width > max(_ALWAYS_TABLED_COLUMNS, height) or table_bytes > _TABLE_BYTES:
        return source
    table = np.ascontiguousarray(block_of(source, np.arange(width)).transpose(1, 2, 0))
    return source._replace(table=table, rows=np.empty((0, 0)))


def block_of(source: Covariances, columns: Ints) -> Floats:
    """Matrices x columns x columns, for some of the columns."""
    if source.table.size:
        return np.ascontiguousarray(source.table[columns[:, None], columns].transpose(2, 0, 1))
    by_class = np.split(source.rows[columns], source.bounds[1:-1], axis=1)
    scatters = np.array([part @ part.T for part in by_class])
    block = np.tensordot(source.mix, scatters, 1)
    along = np.arange(len(columns))
    block[:, along, along] += source.diagonal[:, columns]
    return block


class Factor(NamedTuple):
    """L and D of each matrix, on the columns that `extend` has been given."""

    columns: Ints
    """The column of each row; a removal is the column's bitwise complement."""
    held: Ints
    """One number: how many rows are valid."""
    entries: Floats
    """Matrices x rows x rows: the lower triangle of what is factored, and of any matrices that only ride along."""
    lower: Floats
    """Factored matrices x rows x rows: L, without its diagonal of ones."""
    pivots: Floats
    """Factored matrices x rows: D."""
    solved: Floats
    """Scratch for one row."""

    @staticmethod
    def empty(matrices: int, factored: int, capacity: int) -> "Factor":
        return Factor(
            columns=np.zeros(capacity, np.int64),
            held=np.zeros(1, np.int64),
            entries=np.zeros((matrices, capacity, capacity)),
            lower=np.zeros((factored, capacity, capacity)),
            pivots=np.zeros((factored, capacity)),
            solved=np.zeros(capacity),
        )


@inline
def _gather(source: Covariances, factor: Factor, row: int) -> None:
    """Fill the row of `entries`: its column's covariances with itself and the columns above."""
    entries = factor.entries
    column = factor.columns[row]
    for earlier in range(row + 1):
        other = factor.columns[earlier]
        if column < 0 or other < 0:
            for matrix in range(len(entries)):
                entries[matrix, row, earlier] = 1.0 if column == ~other else 0.0
        elif source.table.size:
            for matrix in range(len(entries)):
                entries[matrix, row, earlier] = source.table[column, other, matrix]
        else:
            for matrix in range(len(entries)):
                entries[matrix, row, earlier] = source.diagonal[matrix, column] if other == column else 0.0
            for group in range(len(source.bounds) - 1):
                start = source.bounds[group]
                count = source.bounds[group + 1] - start
                scatter = dot(source.rows[column][start:], source.rows[other][start:], count)
                for matrix in range(len(entries)):
                    entries[matrix, row, earlier] += source.mix[matrix, group] * scatter


@subroutine
def extend(source: Covariances, factor: Factor, row: int, column: int, ridges: Floats) -> bool:
    """Make `column` the factor's row `row`, with `ridges` added to its diagonal. False if it is that row already."""
    if row < factor.held[0] and factor.columns[row] == column:
        return False
    factor.columns[row] = column
    factor.held[0] = row + 1
    _gather(source, factor, row)
    solved = factor.solved
    for matrix in range(len(factor.lower)):
        lower = factor.lower[matrix]
        pivots = factor.pivots[matrix]
        border = factor.entries[matrix, row]
        for earlier in range(row):
            solved[earlier] = border[earlier] - dot(lower[earlier], solved, earlier)
            lower[row, earlier] = solved[earlier] / pivots[earlier]
        pivots[row] = border[row] + ridges[matrix] - dot(lower[row], solved, row)
    return True


@inline
def edit_at(base: Ints, edits: Ints, drops: int, place: int) -> tuple[bool, int]:
    """Whether a place in the base followed by its edits is in use, and its column as `extend` takes it."""
    if place < len(base):
        return True, base[place]
    edit = place - len(base)
    column = edits[edit]
    used = column >= 0
    if edit < drops:
        return used, ~column
    return used, column
