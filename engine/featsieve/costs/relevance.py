"""What the tests of relevance cost. These are rough estimates."""

from featsieve.costs.base import NANOSECOND

_TERMS_A_COLUMN = 3
_RANKING_CELL_NS = 130
_USUAL_STEPS = 30
"""A half sample stops when it finds no more, so its steps depend on the data."""
_STEP_NS = 80e3
_PRODUCT_NS = 0.035
_UPDATE_NS = 4.0
_USUAL_TESTS = 300
_TEST_NS = 250e3
_TEST_ROW_NS = 40
_TEST_TERM_NS = 60
_TREE_ROW_NS = 1.0
_PROBE_CELL_NS = 1.5
_SHADOW_CELL_NS = 3.0
_ROUND_NS = 1e6

MOST_OUTPUTS = 12
"""Of many classes, the largest so many are each set against the rest."""
SHADOWED_WIDTH = 1.5
"""Every column has a shadow, and on average half of the columns are still in play."""
DISTINCT_SHARE = 0.63
"""Of the rows of a bootstrap sample."""


def terms_seconds(rows: int, columns: float) -> float:
    return rows * columns * _RANKING_CELL_NS * NANOSECOND


def half_samples_seconds(rows: int, columns: float, samples: int, most_steps: int, classes: int) -> float:
    """Of so many that are fitted side by side."""
    a_term = rows * _PRODUCT_NS + _UPDATE_NS * min(classes, MOST_OUTPUTS)
    a_step = _STEP_NS + samples * _TERMS_A_COLUMN * columns * a_term
    return min(most_steps, _USUAL_STEPS) * a_step * NANOSECOND


def q_values_seconds(rows: int, columns: float) -> float:
    return _USUAL_TESTS * (_TEST_NS + rows * _TEST_ROW_NS + columns * _TEST_TERM_NS) * NANOSECOND


def shadows_seconds(rows: int, columns: float, grown_columns: float, trees: int) -> float:
    """A round of Boruta, but for growing its trees."""
    a_row = trees * _TREE_ROW_NS + columns * _PROBE_CELL_NS + grown_columns * _SHADOW_CELL_NS
    return (_ROUND_NS + rows * a_row) * NANOSECOND


def terms_bytes(rows: int, columns: float) -> float:
    """The columns twice in double precision, and their terms in single."""
    return rows * columns * (16 + 4 * _TERMS_A_COLUMN)


def stability_bytes(rows: int, columns: float, samples: int, most_steps: int, classes: int) -> float:
    a_term = 4 * (most_steps + 2 * min(classes, MOST_OUTPUTS) + 5)
    return terms_bytes(rows, columns) + samples * _TERMS_A_COLUMN * columns * a_term


def boruta_bytes(rows: int, columns: float, grown_columns: float) -> float:
    """The columns' ranks take the place of one copy, and a round copies those that it grows trees on, twice."""
    return terms_bytes(rows, columns) + 28 * rows * grown_columns
