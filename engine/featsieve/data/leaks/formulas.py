"""A few numeric features of which the target is a weighted sum or a product, as a total is of its parts.

Forward selection by least squares finds the candidates on a sample of the rows. Other rows then check the formula.
"""

from collections.abc import Iterator

import numpy as np

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table
from featsieve.types import Floats, Ints

_SEARCHED_ROWS = 300
_CHECKED_ROWS = 2_000
_FEWEST_ROWS = 20
# Twelve months make a year.
_MOST_PARTS = 12
_FEWEST_ROWS_PER_PART = 5
_MOST_SETS = 3
# Of the target's variance, as a correlation of 0.9999 leaves. That allows for parts that were rounded.
_MOST_UNEXPLAINED = 2e-4
# Real totals are mistyped now and then.
_MOST_WRONG_SHARE = 0.05
_TRIMMING_ROUNDS = 3
# Each step of the search reads the sample once. Narrow tables get enough steps to take in every column, which finds
# even the start and the end whose difference is the target, though neither says anything alone.
_CELLS_READ = 2**22
_FEWEST_STEPS = 4
_MOST_STEPS = 60
_MOST_SEARCHED_FEATURES = 5_000
# Of a column's variance, once the chosen columns are taken out of it.
_LEAST_NEW_SHARE = 1e-9


def formula_sets(table: Table, target: Floats, known: list[int]) -> Iterator[tuple[list[int], str]]:
    """Each set of features, none of them among the `known`, and whether the target is their sum or their product."""
    if table.info.rows < _FEWEST_ROWS:
        return
    usable = np.array([feature.kind != "categorical" and not feature.constant for feature in table.info.features])
    usable[known] = False
    if isinstance(table.values, SparseValues):
        usable &= np.diff(table.values.starts) * _MOST_PARTS > table.info.rows
    if not 2 <= usable.sum() <= _MOST_SEARCHED_FEATURES:
        return
    rows = np.random.default_rng(0).choice(table.info.rows, min(table.info.rows, _CHECKED_ROWS), replace=False)
    for operation in ("sum", "product") if np.mean(target > 0) > 0.5 else ("sum",):
        for _ in range(_MOST_SETS):
            with np.errstate(all="ignore"):
                parts = _parts(table, np.flatnonzero(usable), rows, target[rows], operation == "product")
            if len(parts) < 2:
                break
            usable[parts] = False
            yield sorted(parts.tolist()), operation


def _parts(table: Table, features: Ints, rows: Ints, target: Floats, as_logarithms: bool) -> Ints:
    """The features of which the target is a linear function in these rows, or none."""

    def cells_of(chosen: Ints, places: Ints) -> Floats:
        cells = table.take(chosen, rows[places])
        return np.log(cells) if as_logarithms else cells

    target = np.log(target) if as_logarithms else target
    places = np.flatnonzero(np.isfinite(target))
    if len(places) < _FEWEST_ROWS or len(features) < 2:
        return features[:0]
    searched = places[:_SEARCHED_ROWS]
    columns = _standardised(cells_of(features, searched))
    [wanted] = _standardised(target[None, searched])
    chosen = _forward(columns, wanted)
    if len(chosen) < 2:
        return features[:0]
    most = min(_MOST_PARTS, len(places) // _FEWEST_ROWS_PER_PART)
    features = features[chosen[np.argsort(-_worth(columns[chosen], wanted))[:most]]]
    return features[_needed(cells_of(features, places), target[places])]


def _standardised(columns: Floats) -> Floats:
    """With mean 0 and length 1. A gap counts as the mean."""
    present = np.isfinite(columns)
    columns = np.where(present, columns, 0)
    columns /= np.abs(columns).max(axis=1, keepdims=True)
    columns -= columns.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
    columns[~present] = 0
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    return np.nan_to_num(columns, copy=False, posinf=0, neginf=0)


def _forward(columns: Floats, target: Floats) -> Ints:
    """The columns in the order in which orthogonal least squares takes them, until they explain the target."""
    steps = np.clip(_CELLS_READ // columns.size, _FEWEST_STEPS, _MOST_STEPS)
    basis = np.zeros((min(int(steps), len(target) // 3), len(target)))
    new_shares = np.einsum("ij,ij->i", columns, columns)
    products = columns @ target
    unexplained = 1.0
    chosen: list[int] = []
    for direction in basis:
        gains = np.where(new_shares > _LEAST_NEW_SHARE, products**2 / new_shares, 0)
        best = int(gains.argmax())
        if not gains[best] or unexplained < _MOST_UNEXPLAINED:
            break
        chosen.append(best)
        unexplained -= gains[best]
        direction[:] = columns[best] - (basis @ columns[best]) @ basis
        direction /= np.linalg.norm(direction)
        along = columns @ direction
        new_shares -= along**2
        products -= along * (direction @ target)
    return np.array(chosen, np.int64)


def _worth(columns: Floats, target: Floats) -> Floats:
    """How much the squared error of the fit to all these columns would grow without each."""
    inverse = np.linalg.pinv(columns @ columns.T, hermitian=True)
    return np.asarray((inverse @ (columns @ target)) ** 2 / inverse.diagonal())


def _needed(columns: Floats, target: Floats) -> Ints:
    """The fewest of these columns that give the target, or none. They come in the order of their worth."""
    for count in range(len(columns), 1, -1):
        if _is_exact(columns[:count], target):
            break
        # Fewer columns fit no better, unless one had gaps and so cost rows.
        if np.isfinite(columns[:count]).all():
            return np.empty(0, np.int64)
    else:
        return np.empty(0, np.int64)
    kept = np.arange(count)
    for place in reversed(range(count)):
        if len(kept) > 1 and _is_exact(columns[kept[kept != place]], target):
            kept = kept[kept != place]
    return kept


def _is_exact(columns: Floats, target: Floats) -> bool:
    """Whether the target is linear in the columns, in all but a few of the rows that have them all."""
    complete = np.isfinite(columns).all(axis=0)
    count = int(complete.sum())
    if count < max(_FEWEST_ROWS, _FEWEST_ROWS_PER_PART * len(columns), len(target) / 4):
        return False
    design = np.vstack([_standardised(columns[:, complete]), np.full(count, count**-0.5)])
    [target] = _standardised(target[None, complete])
    rows = np.arange(count)
    for _ in range(_TRIMMING_ROUNDS):
        fitted = design[:, rows]
        weights = np.linalg.lstsq(fitted @ fitted.T, fitted @ target[rows], rcond=None)[0]
        errors = (target - weights @ design) ** 2
        rows = np.argsort(errors)[: count - int(_MOST_WRONG_SHARE * count)]
    # The spread is taken without the extremes, which a long tail lets any column fit better than the rest.
    low, high = np.quantile(target[rows], [_MOST_WRONG_SHARE, 1 - _MOST_WRONG_SHARE])
    return bool(low < high and errors[rows].mean() < _MOST_UNEXPLAINED * target[rows].clip(low, high).var())
