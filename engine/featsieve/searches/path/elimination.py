"""Recursive feature elimination (Guyon et al., 2002): fit, drop the least important units, and fit again."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from featsieve.criteria.models.histogram_boosting import HistogramBoosting
from featsieve.searches.path.models import PathModels
from featsieve.searches.path.plan import Hint, PathPlan, Ranker
from featsieve.searches.path.sizes import sizes_by_share
from featsieve.steps import Steps
from featsieve.types import Bools, Floats, Ints

if TYPE_CHECKING:
    from featsieve.searches.path.fits import Fits

_MOST_SHUFFLED = 64
"""Shuffling takes a pass for each unit, so a booster first cuts them down to this many."""
_MOST_COMPARED = 256
_FEW_UNITS = 8
_HINTED_SURPLUS = 2.0
_SLOW_SURPLUS = 1.25
"""On all the rows, elimination starts from so many times the chosen size or these few, as the folds ranked them."""


@dataclass(frozen=True)
class Elimination(Ranker):
    """By the model's own importances, or by shuffling where it has none. Each fit also scores the path."""

    model: int = 0
    share: float | None = None
    """What each round drops. By default it steps from one of the path's sizes to the next."""
    merges_copies: bool = False
    """Trees split on near copies by turns, so that each looks half as important and none is dropped."""

    def _steps(self, plan: PathModels, hint_size: int | None) -> list[int]:
        """The sizes that are fitted, descending."""
        sizes = plan.sizes
        if self.share is not None:
            sizes = sizes_by_share(plan.problem.space, plan.held, self.share)
        elif hint_size is not None:
            surplus = _SLOW_SURPLUS if plan.is_slow else _HINTED_SURPLUS
            first = next((size for size in sizes if size >= surplus * max(hint_size, _FEW_UNITS)), plan.held)
            last = hint_size if plan.is_slow else 0
            sizes = [size for size in sizes if last <= size <= first]
        return [size for size in reversed(sizes) if size > 1]

    def order(self, fits: "Fits", random: np.random.Generator, hint: Hint | None) -> Steps[Ints]:
        steps = self._steps(fits.plan, hint.size if hint else None)
        order = fits.held.copy()
        if hint and steps and self.share is None:
            order = fits.completed(hint.order)
            fits.narrow(order[: steps[0]])
        if not fits.plan.models[self.model].has_importances and steps and steps[0] > _MOST_SHUFFLED:
            order = yield from _by_boosting(fits, random)
            steps = [_MOST_SHUFFLED, *(size for size in steps if size < _MOST_SHUFFLED)]
            if not fits.holds_out:
                fits.narrow(order[:_MOST_SHUFFLED])

        fitted = order[:0]
        used = len(order) + 1
        for size in steps:
            if fits.passes_over(size):
                continue
            kept = np.sort(order[:size])
            if used <= size:
                # The last fit used no other units, so it stands for this one.
                fits.reuse_reading(self.model, kept, of=fitted)
                continue
            if fits.holds_out and size in fits.plan.traced_sizes:
                yield from fits.reading(self.model, kept)
            importances, used = yield from self._importances(fits, kept)
            if self.merges_copies and size <= _MOST_COMPARED:
                importances = _credited_to_one(importances, fits.near_copies(kept))
            order[:size] = kept[np.lexsort((-fits.relevance[kept], -importances))]
            fitted = kept
        return order

    def _importances(self, fits: "Fits", units: Ints) -> Steps[tuple[Floats, int]]:
        """With how many of the units the model used, as far as that is known."""
        own = None
        if fits.plan.models[self.model].has_importances:
            own = yield from fits.importances(self.model, units)
        if own is not None:
            return own, int(np.count_nonzero(own)) if own.any() and own.min() >= 0 else len(units)
        if not fits.plan.models[self.model].compiled:
            return np.zeros(len(units)), len(units)
        return (yield from fits.shuffling_losses(self.model, units)), len(units)

    def seconds(self, plan: PathPlan, in_fold: bool) -> float:
        has_hint = plan.fold_count and not in_fold
        steps = self._steps(plan, plan.problem.typical_size if has_hint else None)
        if not plan.models[self.model].has_importances:
            shuffled = sum(plan.fit_seconds(self.model, size) * size for size in steps if size <= _MOST_SHUFFLED)
            return shuffled + (_boosting_plan(plan).ranking_seconds if plan.held > _MOST_SHUFFLED else 0)
        return sum(plan.fit_seconds(self.model, size) for size in steps if not in_fold or size not in plan.traced_sizes)


def _credited_to_one(importances: Floats, near_copies: Bools) -> Floats:
    """The most important of some near copies gets the importance of them all, and the others next to none."""
    credited = importances.copy()
    is_open = np.ones(len(importances), bool)
    for unit in np.argsort(-importances, kind="stable"):
        if is_open[unit]:
            is_open[unit] = False
            copies = near_copies[unit] & is_open
            credited[unit] += importances[copies].sum()
            credited[copies] *= 1e-6
            is_open[copies] = False
    return credited


def _boosting_plan(plan: PathModels) -> PathPlan:
    booster = HistogramBoosting(n_estimators=60, learning_rate=0.15, min_samples_leaf=5, cv=plan.criterion.cv)
    return PathPlan(replace(plan.problem, choose="best", shared_folds=None), booster, (Elimination((0,)),))


def _by_boosting(fits: "Fits", random: np.random.Generator) -> Steps[Ints]:
    plan = _boosting_plan(fits.plan)
    order = yield from plan.rankers[0].order(fits.on_training_rows(plan), random, None)
    return fits.completed(order)
