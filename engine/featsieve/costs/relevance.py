"""What the tests of relevance cost, fitted to tables from 500 x 100 to 200 x 20,000 and 50,000 x 200."""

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
_MOST_OUTPUTS = 12


def terms_seconds(rows: int, columns: float) -> float:
    return rows * columns * _RANKING_CELL_NS * NANOSECOND


def half_samples_seconds(rows: int, columns: float, samples: int, most_steps: int, classes: int) -> float:
    """Of so many that are fitted side by side."""
    a_term = rows * _PRODUCT_NS + _UPDATE_NS * min(classes, _MOST_OUTPUTS)
    a_step = _STEP_NS + samples * _TERMS_A_COLUMN * columns * a_term
    return min(most_steps, _USUAL_STEPS) * a_step * NANOSECOND


def q_values_seconds(rows: int, columns: float) -> float:
    return _USUAL_TESTS * (_TEST_NS + rows * _TEST_ROW_NS + columns * _TEST_TERM_NS) * NANOSECOND


def terms_bytes(rows: int, columns: float) -> float:
    """The columns twice in double precision, and their terms in single."""
    return rows * columns * (16 + 4 * _TERMS_A_COLUMN)


def stability_bytes(rows: int, columns: float, samples: int, most_steps: int, classes: int) -> float:
    a_term = 4 * (most_steps + 2 * min(classes, _MOST_OUTPUTS) + 5)
    return terms_bytes(rows, columns) + samples * _TERMS_A_COLUMN * columns * a_term
