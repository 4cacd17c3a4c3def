"""Orders the units on a fold's training rows, and scores each order's path on its other rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from featsieve.costs.paths import DROPPED_FIT_SECONDS, RACED_FIT_SECONDS
from featsieve.searches.ranking.base import leading
from featsieve.steps import Steps
from featsieve.subsets.moves import Subset
from featsieve.subsets.space import Space
from featsieve.types import Array, Floats, Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits
    from featsieve.searches.path.plan import PathPlan

_FAR_BEHIND = 3
"""In tolerances."""
_NEXT_CHANCE = 3
"""A model that was far behind is tried again at so many times the size."""
_LEAST_KEPT = 100


@dataclass(frozen=True)
class Trace:
    """What one fold found. It is plain data."""

    fold: int
    orders: Array
    """Rankers x the leading units."""
    scores: Array
    """Rankers x models x traced sizes. NaN where that was not scored."""
    merits: Array


def trace(plan: "PathPlan", fits: "Fits", fold: int) -> Steps[Trace]:
    orders = []
    for place, ranker in enumerate(plan.rankers):
        order = yield from ranker.order(fits, fits.evaluator.random(1, fold, place), None)
        orders.append(fits.completed(order))

    scores, merits = np.full((2, len(orders), len(plan.models), len(plan.traced_sizes)), np.nan)
    # The last model is the one that an elimination has left prepared.
    for model in reversed(range(len(plan.models))):
        for place, (ranker, order) in enumerate(zip(plan.rankers, orders, strict=True)):
            for column, size in enumerate(plan.traced_sizes):
                is_wanted = plan.scored_by(ranker, model, size) and not fits.passes_over(size)
                if is_wanted and not _is_outrun(plan, model, column, merits[place, model], merits):
                    units = np.array(point_on(order, size, fits.evaluator.space), np.int64)
                    scores[place, model, column], merits[place, model, column] = yield from fits.reading(model, units)
    kept = np.array([order[: kept_length(plan)] for order in orders], np.int32)
    return Trace(fold, kept, scores, merits)


def _is_outrun(plan: "PathPlan", model: int, column: int, own: Floats, merits: Floats) -> bool:
    """Whether a slow model was so far behind the others at a size not much smaller that it need not be fitted."""
    size = plan.traced_sizes[column]
    scored = np.flatnonzero(np.isfinite(own[:column]))
    if not len(scored) or plan.fit_seconds(model, size) < RACED_FIT_SECONDS:
        return False
    last = scored[-1]
    best = np.fmax.reduce(merits, axis=(0, 1))
    tolerance = plan.tolerance(best[np.isfinite(best)])
    if own[last] >= best[last] - _FAR_BEHIND * tolerance or not np.isfinite(best[column]):
        return False
    is_past_its_peak = own[last] < own[scored].max() - tolerance
    if is_past_its_peak and plan.fit_seconds(model, size) > DROPPED_FIT_SECONDS:
        return True
    return size < _NEXT_CHANCE * plan.traced_sizes[int(last)]


def point_on(order: Ints, size: int, space: Space) -> Subset:
    """The first units of an order. Where that size is allowed, they are the first that can be afforded."""
    if size == space.count:
        return tuple(range(size))
    if size <= len(order) and not (space.priced and size <= space.high):
        return tuple(sorted(order[:size].tolist()))
    [units] = leading(order, [size], space)
    return units


def kept_length(plan: "PathPlan") -> int:
    """How much of an order a checkpoint keeps: enough for every size of the path but the last."""
    return max([size for size in plan.sizes if size < plan.held] + [min(plan.held, _LEAST_KEPT)])
