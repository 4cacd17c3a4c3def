"""The evidence on whether a target's whole numbers count or measure something, or only number its classes."""

import numpy as np

from featsieve.data.sparse import SparseValues
from featsieve.types import Bools, Floats, Ints

FEWEST_COUNTS = 4
"""Fewer numbers than this are classes, since so few can follow the features by chance."""
FEW_VALUES = 10
"""Up to this many numbers are classes, unless they look like counts."""
MANY_VALUES = 20
"""More numbers than this are measurements, unless they are evenly used."""
WIDEST_CODES = 100
"""Whole numbers that span more than this are nobody's codes, if few of them repeat."""

_MOST_UNEVENNESS = 0.1
# Von Neumann's ratio is about 2 for heights in no order. It is 0.6 for four that fall steadily, and less for more.
_MOST_ROUGHNESS = 0.75
_UNEVEN_DEVIATIONS = 3
# Grades run over up to this many values and end at a ceiling. Counts have none, so their greatest value is rare.
_MOST_GRADES = 6
_RARE_ROWS = 5
_RARE_SHARE = 0.02

_EXAMINED_ROWS = 4_000
_EXAMINED_FEATURES = 250
# A feature tells the values apart if its chi-square is this many standard deviations above what chance gives.
_TELLING_DEVIATIONS = 5
# The share of what such features tell that lies along the values' order. Counts give nearly all of it, and classes in
# no order about one over their number.
_LEAST_ORDERED_SHARE = 0.7


def look_measured(values: Floats, counts: Ints) -> bool:
    """From the distinct numbers, ascending, and how often each occurs."""
    rows = int(counts.sum())
    span = float(values[-1]) - float(values[0]) + 1
    if rows < 2 * len(values):
        return len(values) > FEW_VALUES or (len(values) > 2 and span > WIDEST_CODES)
    # The squared relative spread of the counts over the whole range, beyond what chance gives to even shares.
    unevenness = span * float(counts @ (counts - 1)) / (rows * (rows - 1)) - 1
    is_even = unevenness < _MOST_UNEVENNESS
    if len(values) > MANY_VALUES:
        return not (is_even and values[0] in (0, 1))
    if is_even or (len(values) <= FEW_VALUES and not _could_be_counts(values, counts)):
        return False
    # Neighbouring values of a measurement are about as common as each other. Neighbouring codes need not be.
    heights = np.log(counts)
    return bool(np.sum(np.diff(heights) ** 2) < _MOST_ROUGHNESS * np.sum((heights - heights.mean()) ** 2))


def may_be_counts(values: Floats, counts: Ints) -> bool:
    """A looser test than `look_measured`, which allows for chance, for numbers whose order the features bear out."""
    if len(values) > FEW_VALUES or not _could_be_counts(values, counts):
        return False
    # The root of a count has a variance of a quarter, whatever its size. The last value may stand for "or more".
    heights = 2 * np.sqrt(counts[:-1])
    freedom = len(heights) - 1
    spread = np.sum((heights - heights.mean()) ** 2)
    roughness = np.sum(np.diff(heights) ** 2) - 2 * freedom
    return bool(_beyond_chance(spread, freedom, _UNEVEN_DEVIATIONS) and roughness < _MOST_ROUGHNESS * spread)


def _beyond_chance(chi_square: Floats, freedom: int, deviations: int) -> Bools:
    return np.asarray(chi_square > freedom + deviations * np.sqrt(2 * freedom))


def _could_be_counts(values: Floats, counts: Ints) -> bool:
    if len(values) < FEWEST_COUNTS or values[0] < 0 or np.median(np.diff(values)) > 1:
        return False
    if len(values) > _MOST_GRADES:
        return True
    return bool(values[0] <= 1 and counts[-1] <= max(_RARE_ROWS, _RARE_SHARE * counts.sum()) < counts.max() / 2)


def order_shown(values: Floats | SparseValues, measured: Ints, codes: Ints) -> bool | None:
    """Whether the `measured` features rise or fall along the order of `codes`. None where they do not tell.

    Each feature's sum of squares between the codes is split into a trend and the rest, as in an analysis of variance.
    """
    if not len(measured):
        return None
    random = np.random.default_rng(0)
    rows = np.sort(random.choice(len(codes), min(len(codes), _EXAMINED_ROWS), replace=False))
    features = np.sort(random.choice(measured, min(len(measured), _EXAMINED_FEATURES), replace=False))
    cells = values.dense(features, rows) if isinstance(values, SparseValues) else values[np.ix_(features, rows)]
    _, places, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    sums = _standardised(cells) @ np.eye(len(sizes))[places]
    between = (sums**2 / sizes).sum(axis=1)

    # The trend is in the codes' ranks, which a long tail does not stretch.
    ranks = sizes.cumsum() - sizes / 2 - len(rows) / 2
    freedom = len(sizes) - 1
    telling = _beyond_chance(between, freedom, _TELLING_DEVIATIONS)
    if not freedom or not telling.any():
        return None
    along = (sums[telling] @ ranks) ** 2 / (sizes @ ranks**2)
    if (along - 1).sum() >= _LEAST_ORDERED_SHARE * (between[telling] - freedom).sum():
        return True
    rest = (between[telling] - along).sum()
    return False if _beyond_chance(rest, len(along) * (freedom - 1), _UNEVEN_DEVIATIONS) else None


def _standardised(cells: Floats) -> Floats:
    """Each column's ranks, with mean 0 and variance 1, so that no wild cell counts for much. A gap ranks last."""
    cells = np.where(np.isnan(cells), np.inf, cells)
    ranks = np.empty(cells.shape)
    for own, column, ordered in zip(ranks, cells, np.sort(cells, axis=1), strict=True):
        own[:] = ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right")
    ranks -= ranks.mean(axis=1, keepdims=True)
    deviations = ranks.std(axis=1, keepdims=True)
    return np.asarray(ranks / np.where(deviations > 0, deviations, 1))
