"""What the criteria that fit no model cost, and what preparing a table's columns costs any criterion.

The rates that end in `_NS` were fitted to the times of batches on generated tables, and `python -m benchmarks.costs`
fits them again. The functions give seconds and bytes, and `size` is a subset's columns.
"""

from typing import NamedTuple

from featsieve.costs.base import NANOSECOND, Cost

_FLOAT_BYTES = 8

# Preparing columns.
PREPARING_BYTE_NS = 1.0
WINDOW_MOVE_NS = 1e6
"""Preparing a criterion anew, on the columns that one batch names."""
WINDOW_BYTES = 64 << 20
"""The columns that a batch's edits name."""


class FormulaSize(NamedTuple):
    """How much work a Gaussian criterion's formula is."""

    matrices: int
    vectors: int
    """For each matrix."""
    logarithms: bool = False
    """Whether it takes determinants."""


# The Gaussian criteria, which add a row to each matrix's factor for each edit.
GAUSSIAN_BATCH_NS = 7e3
GAUSSIAN_MOVE_NS = 130.0
GAUSSIAN_MATRIX_NS = 10.0
GAUSSIAN_COLUMN_NS = 5.0
GAUSSIAN_FACTOR_ENTRY_NS = 1 / 14
GAUSSIAN_VECTOR_NS = 4.0
GAUSSIAN_VECTOR_COLUMN_NS = 0.25
GAUSSIAN_COVARIANCE_NS = 1.0
"""Reading one from the table, or without a table, adding one class's share to one."""
GAUSSIAN_UNTABLED_ROW_NS = 0.1
GAUSSIAN_UNTABLED_CLASS_NS = 8.0
_GAUSSIAN_COLUMNS_AN_EDIT = 2.5
"""A fresh subset's early rows are short, so that this many of its columns take as long as one edit."""
_ALWAYS_TABLED_COLUMNS = 256
# One subset inside their compiled complete searches.
PROOF_MATRIX_NS = 0.8
PROOF_VECTOR_NS = 0.7
PROOF_COLUMN_NS = 1 / 7
PROOF_LOGARITHM_NS = 6.0
PROOF_LOOPING_NS = 12.0
"""For the layouts whose loops are not unrolled."""
PROOF_BYTES = 128 << 20
"""The most that the compiled complete searches may hold of the covariances."""


def gaussian_cost(rows: int, columns: int, classes: int, size: float, formula: FormulaSize) -> Cost:
    matrices, vectors, _ = formula
    if columns <= max(_ALWAYS_TABLED_COLUMNS, rows):
        gathering = GAUSSIAN_COVARIANCE_NS * matrices
    else:
        a_class = GAUSSIAN_UNTABLED_CLASS_NS + GAUSSIAN_COVARIANCE_NS * matrices
        gathering = GAUSSIAN_UNTABLED_ROW_NS * rows + classes * a_class
    matrix = GAUSSIAN_MATRIX_NS + GAUSSIAN_COLUMN_NS * size + GAUSSIAN_FACTOR_ENTRY_NS * size**2
    matrix += vectors * (GAUSSIAN_VECTOR_NS + GAUSSIAN_VECTOR_COLUMN_NS * size)
    edit = (GAUSSIAN_MOVE_NS + size * gathering + matrices * matrix) * NANOSECOND
    table_bytes = _FLOAT_BYTES * matrices * columns**2
    factor_bytes = _FLOAT_BYTES * matrices * (3 * size**2 + 2 * vectors * columns)
    return Cost(
        edit=edit,
        fresh=edit * (1 + size / _GAUSSIAN_COLUMNS_AN_EDIT),
        batch=GAUSSIAN_BATCH_NS * NANOSECOND,
        # The table, a complete search's copy of it, and that search's inverses.
        memory=factor_bytes + 3 * min(table_bytes, PROOF_BYTES),
        proof=_proof_seconds(classes, size, formula) if table_bytes <= PROOF_BYTES else None,
    )


def _proof_seconds(classes: int, size: float, formula: FormulaSize) -> float:
    matrix = PROOF_MATRIX_NS + PROOF_VECTOR_NS * formula.vectors + PROOF_COLUMN_NS * size
    if formula.logarithms:
        matrix += PROOF_LOGARITHM_NS
    each = formula.matrices * matrix
    if formula.logarithms or classes > 2:
        each += PROOF_LOOPING_NS
    return each * NANOSECOND


# `sample_distance`. A pair is two rows of different classes.
DISTANCE_BATCH_NS = 10e3
DISTANCE_PAIR_COLUMN_NS = 0.06
DISTANCE_ROW_COLUMN_NS = 4.0
DISTANCE_PAIR_NS = 0.22
DISTANCE_ROW_NS = 2.0
MANHATTAN_MOVE_NS = 50.0
MANHATTAN_COLUMN_NS = 10.0
COSINE_MOVE_NS = 200.0
COSINE_ROW_NS = 4.0
COSINE_CELL_NS = 0.4
WHITENING_FIT_NS = 50e3
WHITENING_PRODUCT_NS = 0.1


def sample_distance_cost(rows: int, classes: int, size: float, metric: str) -> Cost:
    pairs = rows**2 * (1 - 1 / classes) / 2
    column = DISTANCE_PAIR_COLUMN_NS * pairs + DISTANCE_ROW_COLUMN_NS * rows
    summing = DISTANCE_PAIR_NS * pairs + DISTANCE_ROW_NS * rows
    batch = DISTANCE_BATCH_NS
    memory = _FLOAT_BYTES * rows * size
    if metric == "manhattan":
        edit = MANHATTAN_MOVE_NS
        fresh = MANHATTAN_COLUMN_NS * size
    elif metric == "cosine":
        edit = fresh = COSINE_MOVE_NS + rows * (COSINE_ROW_NS + COSINE_CELL_NS * size)
    elif metric == "mahalanobis":
        whitening = WHITENING_FIT_NS + WHITENING_PRODUCT_NS * (rows + size) * size**2
        edit = fresh = whitening + summing + size * column
        memory += 4 * _FLOAT_BYTES * size**2
    else:
        edit = summing + column
        fresh = summing + size * column
        batch = 2 * DISTANCE_BATCH_NS + size * column
    return Cost(edit * NANOSECOND, fresh * NANOSECOND, batch * NANOSECOND, memory)
