"""A few features whose combinations of values, or of gaps, each occur in one class only.

Every pair of the most telling features is tried on a sample of the rows, since two can decide the class while neither
says anything alone. The best pair then grows one feature at a time, and all the rows check it.
"""

import math

import numpy as np

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table
from featsieve.types import Floats, Ints

_SEARCHED_ROWS = 500
_GLANCED_ROWS = 40
_MOST_VALUES = 12
_MOST_CLASSES = 50
_MOST_SCREENED = 2_000
_MOST_COMBINED = 200
_MOST_PAIRED = 40
_MOST_FEATURES = 4
# With fewer rows, a combination is all of one class because it is nearly one row.
_FEWEST_ROWS_PER_COMBINATION = 10
_GREATEST_CHANCE = 1e-6
# Of the labels' entropy. A feature that takes away less of what is left is not part of a small set that decides them.
_LEAST_GAIN = 0.1


def deciding_set(table: Table, labels: Ints, known: list[int]) -> list[int]:
    """The features of one such set, none of them among the `known`. `labels` numbers the classes from 0."""
    rows = _independent_rows(table, labels)
    if labels.max() >= min(_MOST_CLASSES, len(rows) / _FEWEST_ROWS_PER_COMBINATION):
        return []
    sample = np.sort(np.random.default_rng(0).choice(rows, min(len(rows), _SEARCHED_ROWS), replace=False))
    features = _candidates(table, sample, known)
    if not len(features):
        return []
    chosen = features[_search(_coded(table.take(features, sample)), labels[sample])]
    if not len(chosen) or not _decides(_coded(table.take(chosen, rows)), labels[rows], len(features)):
        return []
    return sorted(chosen.tolist())


def _independent_rows(table: Table, labels: Ints) -> Ints:
    """One row for each group and class, since a few traits single out a patient, however many visits there are."""
    if table.groups is None:
        return np.arange(len(labels))
    return np.unique(table.groups * (labels.max() + 1) + labels, return_index=True)[1]


def _candidates(table: Table, sample: Ints, known: list[int]) -> Ints:
    """The features that have gaps, or have few values in a few rows."""
    usable = np.array([not feature.constant for feature in table.info.features])
    usable[known] = False
    if isinstance(table.values, SparseValues):
        usable &= np.diff(table.values.starts) * _MOST_VALUES > table.info.rows
    features = np.flatnonzero(usable)
    has_gaps = np.array([table.info.features[index].missing > 0 for index in features], np.bool_)
    glanced = np.sort(table.take(features, sample[:: max(1, len(sample) // _GLANCED_ROWS)]), axis=1)
    has_few = np.count_nonzero(glanced[:, 1:] > glanced[:, :-1], axis=1) < _MOST_VALUES
    candidates: Ints = features[has_gaps | has_few]
    return candidates if len(candidates) <= _MOST_SCREENED else candidates[:0]


def _coded(columns: Floats) -> Ints:
    """Each cell's place among its column's values, from 1, or 0 for a gap. Where the values are many, all are 1."""
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    places = np.ones(columns.shape, np.int64)
    places[:, 1:] += np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1)
    places[places[:, -1] > _MOST_VALUES] = 1
    places[np.isnan(ordered)] = 0
    codes = np.empty_like(places)
    np.put_along_axis(codes, order, places, axis=1)
    return codes


def _search(codes: Ints, labels: Ints) -> list[int]:
    """The places of a few columns that leave no doubt of the label in these rows, or none."""
    whole = np.zeros(len(labels), np.int64)
    [entropy] = _doubts(whole, whole[None], labels)
    if not entropy:
        return []
    alone = _doubts(whole, codes, labels)
    if not alone.min():
        return [int(alone.argmin())]
    telling = np.argsort(alone, kind="stable")[:_MOST_COMBINED]
    return [int(telling[place]) for place in _grown(codes[telling], labels, entropy)]


def _grown(codes: Ints, labels: Ints, entropy: float) -> list[int]:
    """As `_search`, for columns that come with the most telling first."""
    paired = codes[:_MOST_PAIRED]
    firsts = [_doubts(column, paired[place:], labels).min() for place, column in enumerate(paired)]
    chosen = [int(np.argmin(firsts))]
    while len(chosen) < _MOST_FEATURES:
        doubts = _doubts(_combined(codes[chosen]), codes, labels)
        if doubts.min() > (1 - _LEAST_GAIN) * entropy:
            return []
        chosen.append(int(doubts.argmin()))
        entropy = doubts.min()
        if not entropy:
            return _without_idle(chosen, codes, labels)
    return []


def _without_idle(chosen: list[int], codes: Ints, labels: Ints) -> list[int]:
    for place in list(chosen):
        others = [each for each in chosen if each != place]
        if others and _is_pure(_combined(codes[others]), labels):
            chosen = others
    return chosen


def _combined(codes: Ints) -> Ints:
    """A number from 0 for each combination of these columns' codes."""
    keys = (_MOST_VALUES + 1) ** np.arange(len(codes)) @ codes
    return np.unique(keys, return_inverse=True)[1]


def _doubts(combinations: Ints, codes: Ints, labels: Ints) -> Floats:
    """For each column of `codes`, the labels' entropy given it and the combination, summed over the rows."""
    cells = combinations * (codes.max() + 1) + codes
    doubts = _sum_of_logs(cells) - _sum_of_logs(cells * (labels.max() + 1) + labels)
    return np.asarray(doubts.round(6))


def _sum_of_logs(keys: Ints) -> Floats:
    """For each row of keys, the sum of n log n over the counts n of its distinct keys."""
    ordered = np.sort(keys.astype(np.int32), axis=1)
    opens = np.ones(keys.shape, np.bool_)
    opens[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(opens)
    counts = np.diff(starts, append=keys.size)
    return np.bincount(starts // keys.shape[1], counts * np.log(counts), len(keys)).astype(float)


def _is_pure(combinations: Ints, labels: Ints) -> bool:
    label_of = np.zeros(combinations.max() + 1, np.int64)
    label_of[combinations] = labels
    return bool((label_of[combinations] == labels).all())


def _decides(codes: Ints, labels: Ints, candidates: int) -> bool:
    """Whether each combination has one label, which no set of as many candidates would be likely to by chance."""
    combinations = _combined(codes)
    firsts, sizes = np.unique(combinations, return_index=True, return_counts=True)[1:]
    if len(sizes) * _FEWEST_ROWS_PER_COMBINATION > len(labels) or not _is_pure(combinations, labels):
        return False
    shares = np.bincount(labels) / len(labels)
    log_chance = (sizes - 1) @ np.log(shares[labels[firsts]]) + math.log(math.comb(candidates, len(codes)))
    return bool(log_chance < math.log(_GREATEST_CHANCE))
