"""Permutation importance (Breiman, 2001): what a fitted model's score loses when some columns are shuffled."""

from dataclasses import replace

import numpy as np

from featsieve.criteria.cross_validated.split_model import FittedFold, Learner
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_CELLS_A_FIT = 1 << 22
_MOST_CELLS = 1 << 24
_FEWEST_ROWS = 100
_MOST_ROWS = 3000
"""The test rows are cut so that all their shuffled copies hold about `_MOST_CELLS`, within these bounds."""


def shuffling_losses(learner: Learner, design: Design, split: Split, groups: list[Ints]) -> Steps[Floats]:
    """For each group of the design's columns. The model is fitted to all of them, and NaN means that it failed.

    A model answers only for its fold's test rows, so the shuffled copies are put side by side as those.
    """
    train, test = split
    affordable = _MOST_CELLS // (design.width * (len(groups) + 1))
    test = design.samples.drawn(test, min(max(affordable, _FEWEST_ROWS), _MOST_ROWS))
    fold = learner.fold(design, (train, test))
    measure = learner.measure(design.classes)
    shuffled = fold.test[:, np.random.default_rng(0).permutation(len(test))]
    # The first copy is left as it is.
    changes = [np.empty(0, np.int64), *(fold.native.row_of[group] if fold.native else group for group in groups)]
    copies_a_fit = _CELLS_A_FIT // fold.test.size + 1
    scores = []
    for start in range(0, len(changes), copies_a_fit):
        own = changes[start : start + copies_a_fit]
        copies = np.tile(fold.test[:, None], (1, len(own), 1))
        for place, changed in enumerate(own):
            copies[changed, place] = shuffled[changed]
        stacked = replace(fold, test=copies.reshape(len(copies), -1))
        fitted = FittedFold(learner, design, np.tile(test, len(own)), stacked)
        [decisions] = yield from fitted.decide(Moves.listing([np.arange(design.width)]))
        for part in np.split(decisions, len(own), axis=1):
            scores.append(measure.score(part.copy(), design.labels[test], design.samples.row_weights[test]))
        yield
    return np.asarray(scores[0] - np.array(scores[1:]))
