"""Splits that train on earlier periods and test on later ones. No period is ever on both sides."""

import numpy as np

from featsieve.data.rows.dealing import folds_of_units, splits_of
from featsieve.data.rows.samples import Samples, Split
from featsieve.types import Ints


def time_splits(samples: Samples, folds: int, gap: int) -> list[Split]:
    """`TimeSeriesSplit`, with each cut moved to the nearest start of a period, and `gap` counted in periods.

    Rows that have no time are in the order of the table, and each is a period.
    """
    periods = samples.rows if samples.structure.periods is None else samples.structure.periods
    order = np.argsort(periods, kind="stable")
    periods = periods[order]
    starts = np.flatnonzero(np.diff(periods)) + 1
    if not len(starts):
        return []
    first, stop = _tested_span(samples.strata[order], folds)
    cuts = np.unique([starts[np.abs(starts - cut).argmin()] for cut in _even_cuts(first, stop, folds)])
    stop = periods.searchsorted(periods[max(stop - 1, cuts[-1])], "right")
    training_ends = periods.searchsorted(periods[cuts] - gap)
    return [
        (order[:training_end], order[cut:end])
        for training_end, cut, end in zip(training_ends, cuts, [*cuts[1:], stop], strict=True)
        if training_end > 0
    ]


def panel_splits(samples: Samples, units: Ints, folds: int, gap: int, seed: int) -> list[Split]:
    """Each fold tests some units in later periods, and trains on the earlier periods of the others."""
    tested_in = folds_of_units(samples, units, folds, seed)
    periods = samples.structure.periods
    if periods is not None and periods.min() == periods.max():
        return splits_of(tested_in)
    windows = time_splits(samples, folds, gap)
    if not windows:
        return []
    splits = []
    for fold in range(folds):
        earlier, later = windows[fold * len(windows) // folds]
        is_tested = tested_in[later] == fold
        if len(windows) == folds:
            # No other fold tests these periods, and a unit that has no earlier rows costs no training row.
            is_tested |= ~np.isin(units[later], units[earlier])
        test = later[is_tested]
        splits.append((earlier[~np.isin(units[earlier], units[test])], test))
    return splits


def _even_cuts(first: int, stop: int, folds: int) -> Ints:
    """Where each fold's test rows start. The first fold trains on about as many rows as each tests."""
    length = max((stop - first) // (folds + 1), 1)
    return np.maximum(stop - length * np.arange(folds, 0, -1), first + 1)


def _tested_span(strata: Ints, folds: int) -> tuple[int, int]:
    """The rows that the folds are spread over, from the strata in time order.

    That is all of them, unless the classes overlap so briefly that most folds would train or test on only one.
    """
    rows = len(strata)
    changes = np.flatnonzero(np.diff(strata)) + 1
    if not len(changes):
        return 0, rows
    first = int(changes[0])
    stop = int(changes[-1]) + 1
    cuts = _even_cuts(0, rows, folds)
    usable = np.count_nonzero((cuts > first) & (cuts < stop))
    if 2 * usable >= folds:
        return 0, rows
    return first, stop if stop - first > folds else rows
