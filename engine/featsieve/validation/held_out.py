"""Scores a selection on the rows that were held out from it, beside its rivals and the other sizes on its path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import Trial
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Samples, Split
from featsieve.steps import Steps
from featsieve.subsets.moves import NOTHING, Subset
from featsieve.subsets.space import Space
from featsieve.targets.held_out import Predictions
from featsieve.types import Array, Floats, Ints

Features = tuple[int, ...]
"""By their indices in the table."""

# The names under which subsets are scored.
CHOSEN = "chosen"
BASELINE = "baseline"
ALL_FEATURES = "all_features"
SIMPLE_RANKING = "simple_ranking"
INCLUDED_ONLY = "included_only"
INCUMBENT = "incumbent"

_JACKKNIFE_PARTS = 30
"""Enough for a standard error that is good to about an eighth."""
_POOLED_DECISIONS = 10_000
_FEWEST_POOLED_ROWS = 300
"""A fold hands back its decisions for every subset that it scores, so a large one hands back a sample's."""


@dataclass(frozen=True)
class Choice:
    """What a selection found, and all that is to be scored beside it."""

    space: Space
    units: Subset
    path: Sequence[Subset] = ()
    """What it would choose at other sizes."""
    model: CrossValidated | None = None
    """What is fitted to them all, where the job has several models. It may differ from fold to fold."""
    rivals: Mapping[str, Features] = field(default_factory=dict)
    """Other subsets, by name. They need not lie in the space."""
    own_models: Mapping[Features, CrossValidated] = field(default_factory=dict)
    """For those rivals and subsets of the path that another model is to score, by their sorted features."""
    known_scores: Mapping[Features, float] = field(default_factory=dict)
    """Those that the search already has, on the very same rows."""


@dataclass(frozen=True)
class Scored:
    """One subset on one fold's held-out rows."""

    score: float | None
    """None where the fit failed, or these rows leave the scoring undefined."""
    decisions: Array | None = None
    """Where the folds are pooled: decisions x the rows of `HeldOut.pooled`."""
    without_parts: Array | None = None
    """For a test set: the score with each part of its rows left out in turn."""

    @property
    def is_usable(self) -> bool:
        return self.score is not None or self.decisions is not None


@dataclass(frozen=True)
class PooledRows:
    """The rows of a fold that are scored together with those of the other folds."""

    truth: Array
    weights: Array


@dataclass(frozen=True)
class HeldOut:
    """All that one fold, or a test set, adds to the estimate. It is plain data."""

    features: Features
    model: str
    scores: dict[str, Scored]
    """By name: `CHOSEN`, `BASELINE` and the rivals."""
    by_size: list[tuple[int, Scored]]
    predictions: Predictions
    """Of the chosen subset."""
    trained_rows: int
    tested_blocks: int
    """How many of the held-out rows are independent: units and sets of copies count once."""
    pooled: PooledRows | None = None

    @property
    def tested_rows(self) -> int:
        return len(self.predictions.truth)


def hold_out(
    model: CrossValidated,
    design: Design,
    split: Split,
    choice: Choice,
    *,
    repeat: int = 0,
    pooled: bool = False,
    alone: bool = False,
) -> Steps[HeldOut]:
    """Train on the split's first rows and test on its others.

    `pooled` says that the folds are too small to be scored one by one, and `alone` that there are no other folds.
    """
    train, test = model.cv.sampled(design.samples, split)
    usual = choice.model or model
    tested = design.samples.take(test)
    keeper = _ScoreKeeper(tested, pooled, alone)
    chosen = choice.space.features(choice.units)

    def trial_of(features: Features) -> Steps[Trial]:
        own = choice.own_models.get(features, usual)
        own_train = design.samples.drawn(split[0], own.cv.max_rows)
        return own.trial(
            design, (own_train, test), np.intersect1d(design.columns_of(features), own.usable_columns(design))
        )

    trial = yield from trial_of(chosen)
    known = {chosen: keeper.scored(trial)}
    if not pooled and not alone:
        known = {features: Scored(score) for features, score in choice.known_scores.items()} | known

    def score(features: Features) -> Steps[Scored]:
        if features not in known:
            yield
            known[features] = keeper.scored((yield from trial_of(features)))
        return known[features]

    # The guess comes from all the rows. In a balanced study, the training rows' majority is the test rows' minority.
    everyone = model.cv.sampled(design.samples, (np.arange(len(design.samples)), test))
    guess = yield from usual.trial(design, everyone, NOTHING)
    scores = {CHOSEN: known[chosen], BASELINE: keeper.scored(guess)}
    for name, features in choice.rivals.items():
        scores[name] = yield from score(tuple(sorted(features)))
    by_size = []
    for units in choice.path:
        scored = yield from score(choice.space.features(units))
        by_size.append((len(units) + choice.space.included, scored))

    truth = design.labels[test]
    return HeldOut(
        features=chosen,
        model=choice.own_models.get(chosen, usual).name,
        scores=scores,
        by_size=by_size,
        predictions=Predictions(truth, trial.predicted, tested.row_weights, repeat),
        trained_rows=len(train),
        tested_blocks=tested.structure.block_count,
        pooled=PooledRows(truth[keeper.pooled_places], keeper.pooled_weights) if pooled else None,
    )


class _ScoreKeeper:
    """Takes from each trial on the same rows what the estimate will need of it."""

    def __init__(self, tested: Samples, pooled: bool, alone: bool) -> None:
        self._tested = tested
        self._pooled = pooled
        self._parts = _jackknife_parts(tested) if alone else None
        most = max(_POOLED_DECISIONS // tested.target.decision_count, _FEWEST_POOLED_ROWS)
        self.pooled_places = tested.drawn_evenly(most, np.random.default_rng(0)) if pooled else NOTHING

    @property
    def pooled_weights(self) -> Floats:
        """Each row of the sample stands for those of its class that were not drawn."""
        strata = self._tested.strata
        drawn = strata[self.pooled_places]
        factors = np.bincount(strata)[drawn] / np.bincount(drawn)[drawn]
        return np.asarray(self._tested.row_weights[self.pooled_places] * factors)

    def scored(self, trial: Trial) -> Scored:
        score = trial.score(None)
        decisions = None
        if self._pooled and trial.decisions is not None and not np.isnan(trial.decisions[0, 0]):
            decisions = trial.decisions[:, self.pooled_places]
        without_parts = None
        if self._parts is not None:
            kept = ((self._parts != part).astype(float) for part in np.unique(self._parts))
            without_parts = np.array([trial.score(factors) for factors in kept])
        return Scored(float(score) if np.isfinite(score) else None, decisions, without_parts)


def _jackknife_parts(tested: Samples) -> Ints:
    """Each row's part. Rows that depend on each other share one."""
    parts = tested.structure.independent_parts
    return np.asarray(np.random.default_rng(0).permutation(parts.max() + 1)[parts] % _JACKKNIFE_PARTS)
