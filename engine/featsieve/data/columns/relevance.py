"""Each column's F statistic, in place: of the analysis of variance for classes, and of the correlation for numbers."""

import math

import numpy as np

from featsieve.compiled.jit import kernel
from featsieve.data.rows.samples import Samples
from featsieve.data.sparse import SparseValues
from featsieve.types import Floats, Ints

_GREATEST_F = 1e9
_EVERY_ROW: Ints = np.empty(0, np.int64)


def f_statistics(values: Floats | SparseValues, samples: Samples) -> Floats:
    """Over the rows `samples.rows` of columns x rows. A missing cell counts as the column's mean."""
    width, height = values.shape
    own = samples.row_weights / samples.row_weights.sum()
    shares = np.bincount(samples.strata, own)
    weights, slots, amounts = np.zeros(height), np.zeros(height, np.int64), np.zeros(height)
    weights[samples.rows], slots[samples.rows] = own, samples.strata
    if samples.classes:
        contrasts = 1 / np.sqrt(np.maximum(shares, 1e-300))[samples.labels]
    else:
        contrasts = samples.labels - own @ samples.labels
        contrasts /= max(np.abs(contrasts).max(), 1e-300)
        contrasts /= max(np.sqrt(own @ contrasts**2), 1e-300)
    amounts[samples.rows] = own * contrasts
    if isinstance(values, SparseValues):
        entries = values.starts, values.rows, values.cells
    else:
        entries = np.arange(width + 1) * height, _EVERY_ROW, values.ravel()
    explained, work = np.zeros(width), np.empty((2, len(shares)))
    _explain(*entries, weights, slots, amounts, np.bincount(slots, amounts).astype(float), work, explained)
    terms = max(len(samples.classes) - 1, 1)
    ratios = explained / np.maximum(1 - explained, 1e-15) * max(len(samples) - terms - 1, 1) / terms
    return np.minimum(ratios, _GREATEST_F)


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
    sums, absent = work[0], work[1]
    for column in range(len(explained)):
        first, own = starts[column], cells[starts[column] : starts[column + 1]]
        low, high = (math.inf, -math.inf) if len(own) == len(weights) else (0.0, 0.0)
        for entry, cell in enumerate(own):
            # Which rows count is as good as random, so both loops select and do not branch on it.
            counted = cell if weights[rows[first + entry] if len(rows) else entry] else math.nan
            low, high = counted if counted < low else low, counted if counted > high else high
        if not low < high:
            continue
        # Zeros that are not stored must stay zeros. Otherwise a shift keeps a large offset out of the sums.
        origin, scale = low if len(own) == len(weights) else 0.0, 1 / (high - low)
        total, squares, present = 0.0, 0.0, 1.0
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
        mean, along = total / present, 0.0
        for slot in range(len(sums)):
            along += (sums[slot] - mean * (totals[slot] - absent[slot])) ** 2
        explained[column] = min(along / max(squares - mean * total, 1e-300), 1.0)
