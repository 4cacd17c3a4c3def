"""Deals rows into shuffled folds as scikit-learn does, without the second that importing it takes."""

import numpy as np

from featsieve.data.rows.samples import Samples, Split
from featsieve.data.rows.structure import renumbered
from featsieve.types import Ints


def shuffled_splits(samples: Samples, folds: int, seed: int, stratified: bool, blocks: Ints | None) -> list[Split]:
    """`StratifiedKFold` or `KFold`, with `shuffle=True`. Of rows that share a block, the first is dealt for all."""
    return splits_of(_shuffled_folds(samples, folds, seed, stratified, blocks))


def folds_of_units(samples: Samples, units: Ints, folds: int, seed: int) -> Ints:
    """Each row's test fold under `StratifiedGroupKFold`, or with one stratum `GroupKFold`, with `shuffle=True`."""
    units = renumbered(units)
    strata = renumbered(samples.strata)
    if not strata.any():
        return _shuffled_folds(samples, folds, seed, stratified=False, blocks=units)
    from featsieve.data.rows.group_dealing import stratified_folds_of

    return stratified_folds_of(units, strata, min(folds, int(units.max()) + 1), seed)


def splits_of(tested_in: Ints) -> list[Split]:
    """From each row's test fold. A fold with no rows on one side is left out."""
    folds = np.flatnonzero(np.bincount(tested_in))
    if len(folds) < 2:
        return []
    return [(np.flatnonzero(tested_in != fold), np.flatnonzero(tested_in == fold)) for fold in folds]


def _shuffled_folds(samples: Samples, folds: int, seed: int, stratified: bool, blocks: Ints | None) -> Ints:
    firsts = dealt_as = np.arange(len(samples))
    if blocks is not None:
        _, firsts, dealt_as = np.unique(blocks, return_index=True, return_inverse=True)
    random = np.random.RandomState(seed)
    if stratified and samples.strata.any():
        return _stratified(samples.strata[firsts], folds, random)[dealt_as]
    tested_in = np.empty(len(firsts), np.int64)
    tested_in[random.permutation(len(firsts))] = np.sort(np.arange(len(firsts)) % folds)
    return tested_in[dealt_as]


def _stratified(strata: Ints, folds: int, random: np.random.RandomState) -> Ints:
    """Stratum after stratum, in order of first appearance, is dealt round the folds. Then each is shuffled."""
    tested_in = np.empty(len(strata), np.int64)
    members = [np.flatnonzero(strata == stratum) for stratum in np.flatnonzero(np.bincount(strata))]
    dealt = 0
    for rows in sorted(members, key=lambda rows: rows[0]):
        counts = (len(rows) + (dealt - 1 - np.arange(folds)) % folds) // folds
        tested_in[rows] = random.permutation(np.arange(folds).repeat(counts))
        dealt += len(rows)
    return tested_in
