"""The form of a cost, and the cost of a criterion that has not been measured."""

from typing import NamedTuple

NANOSECOND = 1e-9

_DEFAULT_CALL_NS = 50e3
"""A fit that is driven from Python makes some dozens of NumPy calls."""
_DEFAULT_CELL_NS = 10.0
"""About ten rounds of an iterative solver, each of which reads every cell."""
_DEFAULT_CELL_BYTES = 32
"""Four working copies of the subset's cells."""


class Cost(NamedTuple):
    """What scoring subsets of some size takes on one of today's cores. It ignores the machine that it runs on."""

    edit: float
    """Seconds for a subset one edit away from a batch's base."""
    fresh: float
    """Seconds for a subset with no base."""
    batch: float
    """Seconds that a batch takes whatever its length, fitting its base included."""
    memory: float
    """Bytes."""
    proof: float | None = None
    """Seconds for a subset inside a compiled complete search, where the criterion has one."""


def default_fold_cost(train: float, test: float, classes: int, size: float) -> Cost:
    """One fold of a model that has not been measured, in nanoseconds: an iterative fit that gains nothing by a base."""
    cells = (train + test) * size
    each = _DEFAULT_CALL_NS + _DEFAULT_CELL_NS * cells * classes
    return Cost(edit=each, fresh=each, batch=0, memory=_DEFAULT_CELL_BYTES * cells)


def default_cost(rows: float, classes: int, size: float) -> Cost:
    """A criterion that has not been measured, in seconds: one such fit to all the rows."""
    fit = default_fold_cost(rows, 0, classes, size)
    return fit._replace(edit=fit.edit * NANOSECOND, fresh=fit.fresh * NANOSECOND)
