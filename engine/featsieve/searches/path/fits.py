"""A plan's models on one split of the rows, fitted to any of the units."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from featsieve.criteria.cross_validated.best_scorer import barred_columns
from featsieve.criteria.cross_validated.fold import SplitModel, Trial
from featsieve.criteria.cross_validated.shuffling import shuffling_losses
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.searches.path.models import PathModels
from featsieve.searches.ranking.candidates import Candidates
from featsieve.steps import Steps
from featsieve.subsets.moves import Subset
from featsieve.types import Bools, Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_FEW_ROWS = 30
_COMPARED_ROWS = 500
_NEAR_COPY = 0.99
_DISPENSABLE_SIZES = (2, 3, 6, 12)
_FAR_BELOW = 4
"""In tolerances."""


class Reading(NamedTuple):
    """How a subset did on the held-out rows. NaN where it failed."""

    score: float
    merit: float
    """What the choice goes by: the score itself, or a steadier measure of the same."""


class Fits:
    """One model at a time stays prepared, so that it bins or scales once and the others take no memory."""

    def __init__(
        self, plan: PathModels, evaluator: "Evaluator", split: Split | None = None, design: Design | None = None
    ) -> None:
        """Without a split, all the design's rows are for training and nothing is scored."""
        self.plan = plan
        self.evaluator = evaluator
        self.holds_out = split is not None
        self._design = design or evaluator.journal.design
        everyone = np.arange(len(self._design.samples))
        self._train, test = split or (everyone, everyone[:1])
        self._test = self._design.samples.drawn(test, plan.criterion.cv.max_rows)
        self._prepared: dict[int, SplitModel] = {}
        self._readings: dict[tuple[int, Subset], Reading] = {}

    @cached_property
    def training(self) -> Design:
        return self._design.on_rows(self._train)

    @cached_property
    def relevance(self) -> Floats:
        """Each free unit's F statistic on the training rows."""
        return self.evaluator.space.relevance_of(self.training.relevance)

    @cached_property
    def held(self) -> Ints:
        """The units that can be fitted, the most relevant first."""
        return np.argsort(-self.relevance, kind="stable")[: self.plan.held]

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates.of(self.evaluator, self.held, self._design)

    @cached_property
    def _barred(self) -> list[Bools]:
        return [barred_columns(model, self.plan.models, self._candidates.design) for model in self.plan.models]

    def on_training_rows(self, plan: PathModels) -> "Fits":
        """For another plan's models."""
        return Fits(plan, self.evaluator, design=self.training)

    def narrow(self, units: Ints) -> None:
        """Say, before any fit, that only these units will be asked for."""
        self._candidates = Candidates.of(self.evaluator, units, self._design)

    def completed(self, order: Ints) -> Ints:
        """The held units in this order, and those that it lacks by their relevance."""
        order = order[np.isin(order, self.held)]
        return np.append(order, self.held[~np.isin(self.held, order)])

    def _model(self, model: int) -> SplitModel:
        if model not in self._prepared:
            self._prepared.clear()
            own = self.plan.models[model]
            train = self._design.samples.drawn(self._train, own.cv.max_rows)
            self._prepared[model] = own.on_split(self._candidates.design, (train, self._test))
        return self._prepared[model]

    def _columns(self, units: Ints) -> Ints:
        """Those of these free units and of the included ones."""
        candidates = self._candidates
        wanted = np.isin(candidates.units, units)
        wanted[candidates.free :] = True
        return np.flatnonzero(wanted[candidates.owners])

    def reading(self, model: int, units: Ints) -> Steps[Reading]:
        """It is fitted once, however often it is asked for."""
        key = model, _subset(units)
        if key not in self._readings:
            columns = self._columns(units)
            if self._barred[model][columns].any():
                return Reading(np.nan, np.nan)
            trial = yield from self._model(model).trial(columns)
            score = trial.score(None)
            self._readings[key] = Reading(score, self._merit(trial, score))
            yield
        return self._readings[key]

    def passes_over(self, size: int) -> bool:
        """Whether a slow model can do without this small size, since a larger one has already lost far too much."""
        plan = self.plan
        if not plan.is_slow or size not in _DISPENSABLE_SIZES or plan.problem.space.high < plan.held:
            return False
        merits = {len(units): reading.merit for (_, units), reading in self._readings.items() if len(units) > size}
        if not merits or size == plan.problem.space.low:
            return False
        curve = np.array([merits[own] for own in sorted(merits)])
        return bool(curve[0] < curve.max() - _FAR_BELOW * plan.tolerance(curve))

    def reuse_reading(self, model: int, units: Ints, of: Ints) -> None:
        """Let the fit to the units `of` stand for these, which are all that it used."""
        known = self._readings.get((model, _subset(of)))
        if known:
            self._readings[model, _subset(units)] = known

    def _merit(self, trial: Trial, score: float) -> float:
        if self.plan.goes_by_brier and trial.decisions is not None:
            return self._brier_skill(trial.decisions)
        if self.plan.criterion.scoring_name == "r2" and len(self._test) < _FEW_ROWS:
            # A small fold's own variance is too unsteady to divide by, so the whole table's takes its place.
            labels = self._design.labels / (np.abs(self._design.labels).max() or 1)
            return float(1 - (1 - score) * labels[self._test].var() / (labels.var() or 1))
        return score

    def _brier_skill(self, chances: Floats) -> float:
        """R squared of the classes' indicators. Under a balanced scoring, each class weighs the same."""
        samples = self._design.samples
        is_balanced = self.plan.criterion.scoring_name == "balanced_accuracy"
        weights = samples.balanced_weights if is_balanced else samples.row_weights
        shares = np.bincount(samples.labels, weights) / weights.sum()
        tested = weights[self._test]
        of_truth = chances[samples.labels[self._test], np.arange(len(tested))]
        errors = (chances**2).sum(axis=0) - 2 * of_truth + 1
        return float(1 - errors @ tested / tested.sum() / (1 - shares @ shares)) if tested.any() else np.nan

    def importances(self, model: int, units: Ints) -> Steps[Floats | None]:
        """For each of these units, which ascend, by the model's own coefficients or gains."""
        columns = self._columns(units)
        by_column = yield from self._model(model).importances(columns)
        if by_column is None:
            return None
        candidates = self._candidates
        by_unit = np.bincount(candidates.owners[columns], np.nan_to_num(by_column), len(candidates.units))
        return np.asarray(by_unit[np.flatnonzero(np.isin(candidates.units, units))], float)

    def near_copies(self, units: Ints) -> Bools:
        """Units x units, which ascend: whether two plain numbers put the training rows in nearly the same order."""
        samples = self.training.samples
        sample = self.training.on_rows(samples.drawn(np.arange(len(samples)), _COMPARED_ROWS))
        candidates = Candidates.of(self.evaluator, units, sample)
        _, firsts, widths = np.unique(candidates.owners, return_index=True, return_counts=True)
        values = candidates.design.scaled()[0][firsts[: len(units)]]
        ranks = np.array([np.sort(own).searchsorted(own) for own in values], float)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-300
        ranks[widths[: len(units)] > 1] = 0
        return np.asarray(np.abs(ranks @ ranks.T) > _NEAR_COPY)

    def shuffling_losses(self, model: int, units: Ints) -> Steps[Floats]:
        """As `importances`, for any model. A part of the training rows is held out, never the rows that pick a size."""
        own = self.plan.models[model]
        candidates = Candidates.of(self.evaluator, units, self.training)
        splits = self.plan.criterion.cv.inner_splits(self.training.samples, 3)
        if not splits:
            return np.zeros(len(units))
        groups = [np.flatnonzero(candidates.owners == place) for place in range(len(units))]
        split = own.cv.sampled(self.training.samples, splits[-1])
        return np.nan_to_num((yield from shuffling_losses(own, candidates.design, split, groups)))


def _subset(units: Ints) -> Subset:
    return tuple(sorted(units.tolist()))
