"""The hazard ratios of the chosen features."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from featsieve.criteria.models.cox import Cox
from featsieve.data.columns.design import Design
from featsieve.data.columns.encoding import OneHot, WithGaps
from featsieve.result.survival import HazardRatio
from featsieve.steps import Steps
from featsieve.targets import Survival
from featsieve.types import Floats

_MOST_COLUMNS = 200
_MOST_CELLS = 1 << 23
_Z_95 = NormalDist().inv_cdf(0.975)
_REACH = 700
"""The largest logarithm of a float, which the interval of a very rare level could pass."""
_MISSING = "(missing)"


class _Contrast(NamedTuple):
    """What a column's ratio compares."""

    column: int
    level: str | None = None
    reference: str | None = None


def hazard_ratios(design: Design, features: Sequence[int]) -> Steps[list[HazardRatio]]:
    """Under the default `cox`. There are none for another kind of target, or with no more events than columns."""
    if not isinstance(design.target, Survival) or not features:
        return []
    from featsieve.criteria.survival.model import CoxModel

    columns = design.columns_of(features)
    design = design.on_columns(columns[~design.reference[columns]])
    if design.width > min(_MOST_COLUMNS, Survival.events(design.labels).sum() - 1):
        return []
    rows = design.samples.drawn(np.arange(len(design.samples)), _MOST_CELLS // design.width)
    cox = Cox()
    fold = cox.fold(design, (rows, rows[:1]))
    coefficients, factor = yield from CoxModel(fold, cox.alpha).coefficients(np.arange(design.width))
    errors = np.linalg.norm(np.linalg.inv(factor), axis=0)
    is_plain_sample = design.samples.blocks is None and design.samples.weights is None

    ratios = []
    for column, level, reference in _contrasts(design):
        if fold.scaling.constant[column]:
            continue
        deviation = fold.scaling.deviations[column]
        rise = _rise(fold.train[column], deviation)
        logarithm = coefficients[column] * rise / deviation
        margin = _Z_95 * errors[column] * rise / deviation
        low, ratio, high = np.exp(np.clip([logarithm - margin, logarithm, logarithm + margin], -_REACH, _REACH))
        ratios.append(
            HazardRatio(
                feature=design.table.info.features[design.features[column]].name,
                level=level,
                reference=reference,
                per=None if level else rise,
                ratio=ratio,
                interval=[low, high] if is_plain_sample else None,
            )
        )
    return ratios


def _rise(cells: Floats, deviation: float) -> float:
    distinct = np.unique(cells)
    return float(distinct[1] - distinct[0] if len(distinct) == 2 else deviation)


def _contrasts(design: Design) -> Iterator[_Contrast]:
    """Text of many levels has none, since its column is a mean of the target."""
    for column, feature in enumerate(design.features.tolist()):
        encoder = design.encoders.get(feature)
        place = design.columns[column] - design.starts[feature]
        if isinstance(encoder, OneHot):
            levels = [*design.table.categories[feature], _MISSING]
            if not design.table.info.features[feature].missing:
                levels.pop()
            yield _Contrast(column, _level(levels, encoder, place), _level(levels, encoder, encoder.commonest))
        elif isinstance(encoder, WithGaps) and place:
            yield _Contrast(column, _MISSING)
        elif feature not in design.table.categories:
            yield _Contrast(column)


def _level(levels: list[str], encoder: OneHot, place: int) -> str:
    members = np.flatnonzero(encoder.column_of[: len(levels)] == place)
    return levels[members[0]] if len(members) == 1 else "(other)"
