"""Deals rows into shuffled folds as scikit-learn does, without the second that importing it takes."""

from collections.abc import Iterator

import numpy as np

from featsieve.data.rows.samples import Samples, Split
from featsieve.types import Ints


def shuffled_splits(samples: Samples, folds: int, seed: int, stratified: bool, blocks: Ints | None) -> Iterator[Split]:
    """`StratifiedKFold` or `KFold`, with `shuffle=True`. Of rows that share a block, the first is dealt for all."""
    firsts, dealt_as = np.arange(len(samples)), np.arange(len(samples))
    if blocks is not None:
        _, firsts, dealt_as = np.unique(blocks, return_index=True, return_inverse=True)
    random = np.random.RandomState(seed)
    if stratified and samples.classes:
        tested_in = _stratified(samples.labels[firsts], folds, random)
    else:
        tested_in = np.empty(len(firsts), np.int64)
        tested_in[random.permutation(len(firsts))] = np.sort(np.arange(len(firsts)) % folds)
    return splits_of(tested_in[dealt_as], folds)


def splits_of(tested_in: Ints, folds: int) -> Iterator[Split]:
    """From each row's test fold. A fold with no rows on one side is left out."""
    splits = ((np.flatnonzero(tested_in != fold), np.flatnonzero(tested_in == fold)) for fold in range(folds))
    return ((train, test) for train, test in splits if len(train) and len(test))


def _stratified(labels: Ints, folds: int, random: np.random.RandomState) -> Ints:
    """Class after class, in order of first appearance, is dealt round the folds. Then each class is shuffled."""
    tested_in, dealt = np.empty(len(labels), np.int64), 0
    classes = [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels))]
    for rows in sorted(classes, key=lambda rows: rows[0]):
        counts = (len(rows) + (dealt - 1 - np.arange(folds)) % folds) // folds
        tested_in[rows] = random.permutation(np.arange(folds).repeat(counts))
        dealt += len(rows)
    return tested_in
