"""Which of the ways in `combination` a Gaussian criterion uses. Settings import this, so it loads no compiler."""

from enum import IntEnum


class Link(IntEnum):
    """How the quadratic forms and determinants of a criterion's matrices become its J."""

    SUM = 0
    BHATTACHARYYA = 1
    JEFFRIES_MATUSITA = 2
