"""Each column's F statistic, in place: of the analysis of variance for classes, and of the correlation for numbers."""

import math

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.data.rows.samples import Samples
from featsieve.data.sparse import SparseValues
from featsieve.types import Floats, Ints

_GREATEST_F = 1e9
"""What a perfect separator gets in place of infinity."""
_TINY = 1e-300
_EVERY_ROW: Ints = np.empty(0, np.int64)


def f_statistics(values: Floats | SparseValues, samples: Samples) -> Floats:
    """Over the rows `samples.rows` of columns x rows. A missing cell counts as the column's mean."""
    width, height = values.shape
    own = samples.row_weights / samples.row_weights.sum()
    classes = samples.target.class_of(samples.labels)
    weights = np.zeros(height)
    weights[samples.rows] = own
    slots = np.zeros(height, np.int64)
    slots[samples.rows] = classes
    amounts = np.zeros(height)
    amounts[samples.rows] = own * _contrasts(samples, own)
    if isinstance(values, SparseValues):
        entries = values.starts, values.rows, values.cells
    else:
        entries = np.arange(width + 1) * height, _EVERY_ROW, values.ravel()
    explained = np.zeros(width)
    work = np.empty((2, classes.max() + 1))
    _explain(*entries, weights, slots, amounts, np.bincount(slots, amounts).astype(float), work, explained)
    terms = max(samples.target.decision_count - 1, 1)
    ratios = explained / np.maximum(1 - explained, 1e-15) * max(len(samples) - terms - 1, 1) / terms
    return np.minimum(ratios, _GREATEST_F)


def _contrasts(samples: Samples, weights: Floats) -> Floats:
    """Each row's part in a direction of unit length: that of its own class, or of the one output that all share."""
    if samples.target.decision_count > 1:
        shares = np.bincount(samples.labels, weights)
        return np.asarray(1 / np.sqrt(np.maximum(shares, _TINY))[samples.labels])
    [output] = samples.target.as_outputs(samples.labels)
    centred = output - weights @ output
    centred /= max(np.abs(centred).max(), _TINY)  # So that the squares do not overflow.
    return np.asarray(centred / max(np.sqrt(weights @ centred**2), _TINY))


@kernel
def _explain(
    starts: Ints,
    rows: Ints,
    cells: Floats,
    weights: Floats,
    slots: Ints,
    amounts: Floats,
    totals: Floats,
    work: Floats,
    explained: Floats,
) -> None:
    """The share of each column's variance that lies along the contrasts. Row r adds to the contrast slots[r]."""
    sums = work[0]
    absent = work[1]
    for column in range(len(explained)):
        first = starts[column]
        own = cells[first : starts[column + 1]]
        low, high = (math.inf, -math.inf) if len(own) == len(weights) else (0.0, 0.0)
        for entry, cell in enumerate(own):
            # Which rows count is as good as random, so both loops select and do not branch on it.
            counted = cell if weights[rows[first + entry] if len(rows) else entry] else math.nan
            low = counted if counted < low else low
            high = counted if counted > high else high
        if not low < high:
            continue
        # Zeros that are not stored must stay zeros. Otherwise a shift keeps a large offset out of the sums.
        origin = low if len(own) == len(weights) else 0.0
        scale = 1 / (high - low)
        total = squares = 0.0
        present = 1.0
        for slot in range(len(sums)):
            sums[slot] = absent[slot] = 0.0
        for entry, cell in enumerate(own):
            row = rows[first + entry] if len(rows) else entry
            if cell != cell:
                present -= weights[row]
                absent[slots[row]] += amounts[row]
            else:
                value = (min(max(cell, low), high) - origin) * scale
                total += weights[row] * value
                squares += weights[row] * value * value
                sums[slots[row]] += amounts[row] * value
        mean = total / present
        along = 0.0
        for slot in range(len(sums)):
            along += (sums[slot] - mean * (totals[slot] - absent[slot])) ** 2
        explained[column] = min(along / max(squares - mean * total, _TINY), 1.0)
