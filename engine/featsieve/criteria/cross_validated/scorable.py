"""Which of a criterion's folds can give J, where the labels or the weights leave some of them without a score."""

from typing import NamedTuple

import numpy as np

from featsieve.criteria.cross_validated.split_model import Learner, LearnerOnSplit
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Samples, Split
from featsieve.errors import SearchError
from featsieve.steps import finish
from featsieve.subsets.moves import NOTHING
from featsieve.types import Ints

_SURELY_ENOUGH = 5
"""With so many test rows of each class, or of events, a fold has a score, and none need be tried."""


class ScorableFolds(NamedTuple):
    splits: list[Split]
    pooled: bool
    """Whether their predictions must be scored together, since some fold's alone have no score."""


def scorable_folds(learner: Learner, design: Design) -> ScorableFolds:
    """Raises SearchError where even all the folds together have no score."""
    samples = design.samples
    everyone = np.arange(len(samples))
    present = _rows_by_stratum(samples, everyone) > 0
    splits = learner.cv.splits(samples)

    def has_score(test: Ints) -> bool:
        if learner.scoring_name == "r2" and not _weights_leave_variety(samples, test):
            return False
        if _rows_by_stratum(samples, test)[present].min() >= _SURELY_ENOUGH:
            return True
        with np.errstate(all="ignore"):
            guess = finish(LearnerOnSplit(learner, design, (everyone, test)).trial(NOTHING))
            return bool(np.isfinite(guess.score(None)))

    trainable = [(train, test) for train, test in splits if _weights_leave_variety(samples, train)]
    if trainable and all(has_score(test) for _, test in trainable):
        return ScorableFolds(trainable, pooled=False)
    if trainable and has_score(np.concatenate([test for _, test in trainable])):
        return ScorableFolds(trainable, pooled=True)
    raise SearchError(f"No fold can be scored by {learner.scoring_name}. {_cause(samples, splits)}")


def _weights_leave_variety(samples: Samples, places: Ints) -> bool:
    """False where the weights leave these rows one label, or none."""
    if samples.weights is None:
        return True
    labels = samples.labels[places][samples.weights[places] > 0]
    return bool((labels != labels[:1]).any())


def _rows_by_stratum(samples: Samples, places: Ints) -> Ints:
    """How many of these rows that have weight are in each."""
    strata = samples.strata
    weighted = places if samples.weights is None else places[samples.weights[places] > 0]
    return np.bincount(strata[weighted], minlength=strata.max() + 1)


def _cause(samples: Samples, splits: list[Split]) -> str:
    """What is wrong with the last fold, which has the most to train on, and the way out."""
    train, test = splits[-1]
    fold = f"fold {len(splits)} of {len(splits)}"
    if not _weights_leave_variety(samples, train):
        return f"The training rows of {fold} that have weight all have one label. Give more of the rows a weight."
    if not samples.row_weights[test].any():
        return f"Every test row of {fold} has a weight of 0. Leave out the rows that have no weight."
    counts = _rows_by_stratum(samples, test)
    absent = [label for place, label in enumerate(samples.classes) if not counts[place]]
    lack = f"have none of class {absent[0]!r}" if absent else "are too few, or too alike"
    return (
        f"The test rows of {fold} {lack}, and the other folds do not make up for it. Choose another `cv.kind`, or a "
        "`scoring` that is defined for any rows."
    )
