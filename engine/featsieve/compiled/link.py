"""Which of the ways in `combination` a Gaussian criterion uses. Settings import this, so it loads no compiler."""

from enum import IntEnum


class Link(IntEnum):
    SUM = 0
    BHATTACHARYYA = 1
    JEFFRIES_MATUSITA = 2
