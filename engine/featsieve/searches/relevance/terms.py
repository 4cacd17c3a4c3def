"""The features as the terms of an additive model, and the target as its outputs, both beyond the covariates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import rankdata

from featsieve.costs.relevance import MOST_OUTPUTS
from featsieve.data.columns.encoding import has_many_levels
from featsieve.data.rows.samples import Samples
from featsieve.data.rows.structure import renumbered
from featsieve.searches.ranking.candidates import Candidates
from featsieve.steps import Steps
from featsieve.types import Bools, Floats, Ints

Singles = NDArray[np.float32]

_CURVED_FAVOUR = 0.75
"""Curved terms are twice as many as straight ones, and at full strength would take most of the lucky places."""
_MOST_LEVELS = 100
_LEAST_LEVEL_ROWS = 3
_LEAST_SHARE = 1e-6
"""What keeps a smaller share of its variance, once other columns are taken out, is only rounding."""
_BLOCK_CELLS = 1 << 19


class Adjustment:
    """Takes out of any column what the covariates, and in a series the period before, say of it."""

    def __init__(self, samples: Samples, covariates: Floats, outputs: Floats) -> None:
        """`covariates` and `outputs` are columns x rows."""
        self.root_weights = np.sqrt(samples.row_weights / samples.row_weights.mean())
        periods = samples.structure.periods
        self._periods = None if periods is None else renumbered(periods)
        self.memory = self._memory_of(outputs)
        """How much of a period's outputs lasts into the next, from 0 to 1."""
        spanned = np.vstack([np.ones(len(samples)), self._innovations(covariates)])
        self.basis = orthonormal(spanned * self.root_weights)
        """Orthonormal rows that span the constant and the covariates."""

    def residuals(self, columns: Floats) -> Floats:
        """Each row is also multiplied by the root of its weight."""
        weighted = self._innovations(columns) * self.root_weights
        return np.asarray(weighted - weighted @ self.basis.T @ self.basis)

    def _innovations(self, columns: Floats) -> Floats:
        """Cochrane and Orcutt's transformation (1949), without which any two trends would seem related."""
        return columns - self.memory * self._previous(columns) if self.memory else columns

    def _previous(self, columns: Floats) -> Floats:
        """For each row, the mean of the period before its own. The first period stands in for its own past."""
        assert self._periods is not None
        counts = np.bincount(self._periods)
        in_order = columns[:, np.argsort(self._periods, kind="stable")]
        means = np.add.reduceat(in_order, counts.cumsum() - counts, axis=1) / counts
        return means[:, np.maximum(self._periods - 1, 0)]

    def _memory_of(self, outputs: Floats) -> float:
        """The slope of the outputs on their past."""
        if self._periods is None:
            return 0.0
        centred = outputs - outputs.mean(axis=1, keepdims=True)
        is_later = self._periods > 0
        past = self._previous(centred)[:, is_later]
        slope = (past * centred[:, is_later]).sum() / max((past**2).sum(), 1e-300)
        return float(np.clip(slope, 0, 1))


@dataclass(frozen=True, eq=False)
class Terms:
    """Each column has a straight term, its normal scores, and up to two curved ones. Ranks make skew harmless."""

    values: Singles
    """Terms x rows, with a mean square of about 1 before the adjustment."""
    owners: Ints
    """Each term's unit, by its place among the candidates."""
    is_curved: Bools
    units: int
    outputs: Floats
    """Outputs x rows: uncorrelated, each with a mean square of 1. There are none where the covariates decide all."""
    samples: Samples
    adjustment: Adjustment

    @staticmethod
    def of(candidates: Candidates) -> Steps["Terms"]:
        samples = candidates.design.samples
        columns, owners = _columns(candidates)
        is_free = owners < candidates.free
        outputs = _outputs(samples)
        covariates = columns[~is_free]
        # A covariate may act by its own values, which no function of a few ranks would match in a long tail.
        adjustment = Adjustment(samples, np.vstack([_standardised(covariates), *_shapes(covariates)]), outputs)

        free = np.flatnonzero(is_free)
        values = np.empty((3 * len(free), len(samples)), np.float32)
        term_owners = np.empty(len(values), np.int64)
        is_curved = np.empty(len(values), bool)
        count = 0
        for block in in_blocks(free, len(samples)):
            for degree, shape in enumerate(_shapes(columns[block])):
                residuals = adjustment.residuals(shape)
                varies = (residuals**2).mean(axis=1) > _LEAST_SHARE
                places = slice(count, count + int(varies.sum()))
                values[places] = residuals[varies]
                term_owners[places] = owners[block[varies]]
                is_curved[places] = degree > 0
                count = places.stop
            yield
        outputs = orthonormal(adjustment.residuals(outputs)) * len(samples) ** 0.5
        return Terms(
            values[:count], term_owners[:count], is_curved[:count], candidates.free, outputs, samples, adjustment
        )

    @property
    def is_empty(self) -> bool:
        return not len(self.values) or not len(self.outputs)

    @cached_property
    def favour(self) -> Floats:
        """What each term's statistic is multiplied by where terms compete."""
        return np.where(self.is_curved, _CURVED_FAVOUR, 1.0)

    def greatest_by_unit(self, by_term: Floats) -> Floats:
        """0 for a unit that has no term."""
        greatest = np.zeros(self.units)
        np.maximum.at(greatest, self.owners, by_term)
        return greatest


def in_blocks(columns: Ints, rows: int) -> list[Ints]:
    """So few at a time that their working copies stay small."""
    return np.array_split(columns, len(columns) * rows // _BLOCK_CELLS + 1)


def orthonormal(vectors: Floats, least_share: float = _LEAST_SHARE) -> Floats:
    """Orthonormal rows with the span of these, whose cells are of about unit size."""
    variances, directions = np.linalg.eigh(vectors @ vectors.T)
    kept = variances > least_share * vectors.shape[1]
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ vectors)


def normal_scores(columns: Floats) -> Floats:
    return _standardised(ndtri(_quantiles(columns)))


def _columns(candidates: Candidates) -> tuple[Floats, Ints]:
    """Columns x rows, and their owners. Text of many levels gets indicators: its usual column has seen the target."""
    design = candidates.design
    features = design.table.info.features
    many_levels = [feature for feature in design.encoders if has_many_levels(features[feature])]
    is_plain = ~np.isin(design.features, many_levels)
    columns = [design.on_columns(np.flatnonzero(is_plain)).scaled("none")[0]]
    owners = [candidates.owners[is_plain]]
    encoded, places = np.unique(design.features[~is_plain], return_index=True)
    for feature, owner in zip(encoded, candidates.owners[~is_plain][places], strict=True):
        [cells] = np.nan_to_num(design.table.take(np.array([feature]), design.samples.rows), nan=-1)
        levels, counts = np.unique(cells, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        common = levels[commonest[counts[commonest] >= _LEAST_LEVEL_ROWS]]
        columns.append(cells == common[:, None])
        owners.append(np.full(len(common), owner))
    return np.vstack(columns), np.concatenate(owners)


def _outputs(samples: Samples) -> Floats:
    outputs = samples.target.as_outputs(samples.labels)
    if samples.target.is_ranked:
        return normal_scores(outputs)
    return _standardised(outputs[np.argsort(-outputs.sum(axis=1), kind="stable")[:MOST_OUTPUTS]])


def _shapes(columns: Floats) -> list[Floats]:
    """The normal scores, and the square and the cube of the centred ranks, each beyond those before it."""
    quantiles = _quantiles(columns)
    centred = 2 * quantiles - 1
    shapes: list[Floats] = []
    for shape in (ndtri(quantiles), centred * centred, centred * centred * centred):
        shape = _standardised(shape)
        for earlier in shapes:
            shape -= earlier * (earlier * shape).mean(axis=1, keepdims=True)
        # A column of two values has no curve, and one of three has only one.
        shape[(shape**2).mean(axis=1) < _LEAST_SHARE] = 0
        shapes.append(_standardised(shape))
    return shapes


def _quantiles(columns: Floats) -> Floats:
    """Strictly between 0 and 1. Equal cells share the middle of their ranks."""
    return np.asarray((rankdata(columns, axis=1) - 0.5) / columns.shape[1])


def _standardised(columns: Floats) -> Floats:
    """A constant column becomes zeros."""
    centred = columns - columns[:, :1]
    reach = np.abs(centred).max(axis=1, keepdims=True)
    centred /= np.where(reach > 0, reach, 1)
    centred -= centred.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.where(reach > 0, centred.std(axis=1, keepdims=True), 1))
