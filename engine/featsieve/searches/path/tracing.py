"""Orders the units on a fold's training rows, and scores each order's path on its other rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from featsieve.searches.ranking.base import leading
from featsieve.steps import Steps
from featsieve.subsets.moves import Subset
from featsieve.subsets.space import Space
from featsieve.types import Array, Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits
    from featsieve.searches.path.plan import PathPlan


@dataclass(frozen=True)
class Trace:
    """What one fold found. It is plain data."""

    fold: int
    orders: Array
    """Rankers x the leading units."""
    scores: Array
    """Rankers x models x traced sizes. NaN where that was not scored."""
    merits: Array


def trace(fits: "Fits", fold: int) -> Steps[Trace]:
    plan = fits.plan
    orders = []
    for place, ranker in enumerate(plan.rankers):
        order = yield from ranker.order(fits, fits.evaluator.random(1, fold, place), None)
        orders.append(fits.completed(order))

    readings = np.full((2, len(orders), len(plan.models), len(plan.traced_sizes)), np.nan)
    # The last model is the one that an elimination has left prepared.
    for model in reversed(range(len(plan.models))):
        for place, (ranker, order) in enumerate(zip(plan.rankers, orders, strict=True)):
            for column, size in enumerate(plan.traced_sizes):
                if plan.scored_by(ranker, model, size):
                    units = np.array(point_on(order, size, fits.evaluator.space), np.int64)
                    readings[:, place, model, column] = yield from fits.reading(model, units)
    kept = np.array([order[: kept_length(plan)] for order in orders], np.int32)
    return Trace(fold, kept, readings[0], readings[1])


def point_on(order: Ints, size: int, space: Space) -> Subset:
    """The first units of an order. Where that size is allowed, they are the first that can be afforded."""
    if size == space.count:
        return tuple(range(size))
    if size <= len(order) and not (space.priced and size <= space.high):
        return tuple(sorted(order[:size].tolist()))
    [units] = leading(order, [size], space)
    return units


def kept_length(plan: "PathPlan") -> int:
    """How much of an order a checkpoint keeps: all that a subset short of every unit can need."""
    space = plan.problem.space
    if space.priced or plan.held < space.count:
        return plan.held
    return max([size for size in plan.sizes if size < plan.held] + [min(plan.held, 100)])
