"""Finds the rows that SMOTE made (Chawla et al., 2002). Each lies on the line between two rows of its class.

Such a row tells of its parents, so a split that parts them scores noise as signal. In four or more measured columns,
no row lies between two others by chance. Rows on a grid or a smooth curve do, but then in every class, while
oversampling leaves the largest class as it was.
"""

import numpy as np

from featsieve.data.table import Table
from featsieve.types import Bools, Floats, Ints

_FEWEST_COLUMNS = 4
_MOST_COLUMNS = 12
_FEWEST_ROWS = 20
_MOST_ROWS = 30_000
"""Of one class. The search takes time as the square of this."""
_MOST_CLASSES = 20
_PROBED_ROWS = 12
_LEAST_SHARE = 0.25
"""Of the probed rows, which are a class's last and some spread through it."""
_NEIGHBOURS = 100
"""The far parent can lie behind the many other children of the near one."""
_NEAREST = 8
_STRAIGHT = -0.9999
"""The cosine of the angle at a child between its parents. It allows for cells that were rounded to four digits."""
_BLOCK_CELLS = 1 << 21


def synthetic_in(table: Table) -> Bools | None:
    """Marks those rows. None where no class was oversampled, or that cannot be told."""
    sizes = [each.count for each in table.info.classes]
    if not 2 <= len(sizes) <= _MOST_CLASSES or max(sizes) > _MOST_ROWS or table.info.nonzeros is not None:
        return None
    features = _measured_features(table)
    if len(features) < _FEWEST_COLUMNS:
        return None
    cells = table.take(features)
    cells -= cells.mean(axis=1, keepdims=True)
    cells /= np.abs(cells).max(axis=1, keepdims=True)
    cells /= cells.std(axis=1, keepdims=True)
    classes = [np.flatnonzero(table.labels == label) for label, size in enumerate(sizes) if size >= _FEWEST_ROWS]
    shares = [_lie_between(cells[:, rows].T, _probes(len(rows))).mean() for rows in classes]
    if max(shares, default=0) < _LEAST_SHARE or min(shares) > 0:
        return None
    synthetic = np.zeros(len(table.labels), bool)
    for rows, share in zip(classes, shares, strict=True):
        if share > 0:
            synthetic[rows] = _lie_between(cells[:, rows].T, np.arange(len(rows)))
    return synthetic


def _measured_features(table: Table) -> Ints:
    """The first few numeric features that have no gap, and are mostly fractions in the table's last rows.

    Whole numbers are of no use: they lie on a grid, and SMOTE cuts their children down to whole numbers too.
    """
    rows = len(table.labels)
    complete = np.flatnonzero(
        [each.kind == "numeric" and not each.missing and not each.constant for each in table.info.features]
    )
    last = table.take(complete, np.arange(max(rows - _FEWEST_ROWS, 0), rows))
    is_measured = (last != np.round(last)).mean(axis=1) > 0.5
    return np.asarray(complete[is_measured][:_MOST_COLUMNS])


def _probes(rows: int) -> Ints:
    """Oversampling appends its rows, though the table may have been shuffled since."""
    half = _PROBED_ROWS // 2
    return np.append(np.arange(half) * rows // half, np.arange(rows - half, rows))


def _lie_between(points: Floats, places: Ints) -> Bools:
    """Whether each of these points has two neighbours in opposite directions. `points` is rows x columns."""
    squares = (points**2).sum(axis=1)
    count = min(_NEIGHBOURS, len(points))
    step = _BLOCK_CELLS // max(len(points), count * points.shape[1]) + 1
    found = []
    for block in np.split(places, range(step, len(places), step)):
        distances = squares - 2 * points[block] @ points.T
        neighbours = distances.argpartition(count - 1, axis=1)[:, :count]
        nearest_first = np.take_along_axis(distances, neighbours, axis=1).argsort(axis=1)
        offsets = points[np.take_along_axis(neighbours, nearest_first, axis=1)] - points[block, None]
        lengths = np.linalg.norm(offsets, axis=2, keepdims=True)
        directions = offsets / np.where(lengths > 0, lengths, 1)
        cosines = directions[:, : _NEAREST + 1] @ directions.transpose(0, 2, 1)
        found.append(cosines.min(axis=(1, 2)) < _STRAIGHT)
    return np.concatenate(found)
