"""`StratifiedGroupKFold(shuffle=True)`, compiled: scikit-learn's own loop takes half a millisecond for each group.

Rounding decides between folds that are equally good, so every sum here is taken in the order that NumPy takes it.
"""

import math

import numpy as np

from featsieve.compiled.jit import inline, kernel
from featsieve.types import Floats, Ints


def stratified_folds_of(groups: Ints, labels: Ints, folds: int, seed: int) -> Ints:
    """Each row's test fold. Groups and labels are numbered from 0, with none left out."""
    count = int(groups.max()) + 1
    classes = int(labels.max()) + 1
    counts = np.bincount(groups * classes + labels, minlength=count * classes).reshape(count, classes).astype(float)
    order = np.random.RandomState(seed).permutation(count)
    order = order[np.argsort(-counts[order].std(axis=1), kind="stable")]
    tested_in = np.empty(count, np.int64)
    _balance(counts[order], counts.sum(axis=0), np.zeros((folds, classes)), np.empty(classes), tested_in)
    return tested_in[order.argsort()][groups]


@inline
def _mean(values: Floats) -> float:
    """Summed in eight lanes, as NumPy sums. It overwrites the values."""
    whole = len(values) - len(values) % 8
    total = 0.0
    if whole:
        for place in range(8, whole):
            values[place % 8] += values[place]
        total = (values[0] + values[1]) + (values[2] + values[3]) + ((values[4] + values[5]) + (values[6] + values[7]))
    for place in range(whole, len(values)):
        total += values[place]
    return total / len(values)


@kernel
def _balance(counts: Floats, totals: Floats, held: Floats, spreads: Floats, tested_in: Ints) -> None:
    """Give each group in turn to the fold that leaves the classes most evenly spread, or else to the smallest."""
    folds, classes = held.shape
    for group in range(len(counts)):
        least_spread = fewest_rows = math.inf
        for fold in range(folds):
            rows = 0.0
            for label in range(classes):
                rows += held[fold, label]
                held[fold, label] += counts[group, label]
                shares = squares = 0.0
                for other in range(folds):
                    shares += held[other, label] / totals[label]
                for other in range(folds):
                    squares += (held[other, label] / totals[label] - shares / folds) ** 2
                spreads[label] = math.sqrt(squares / folds)
                held[fold, label] -= counts[group, label]
            spread = _mean(spreads)
            is_tied = spread - least_spread <= 1e-8 + 1e-5 * least_spread  # The tolerances of `np.isclose`.
            if spread < least_spread or (is_tied and rows < fewest_rows):
                least_spread = spread
                fewest_rows = rows
                tested_in[group] = fold
        for label in range(classes):
            held[tested_in[group], label] += counts[group, label]
