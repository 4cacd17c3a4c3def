"""One round of Boruta: each unit's importance against that of the best shadow, a column with its rows shuffled."""

import copy
from dataclasses import replace

import numpy as np

from featsieve.searches.ranking.candidates import Candidates
from featsieve.searches.relevance.base import forest_units, tree_rows, tried_columns
from featsieve.searches.relevance.regression import Regression
from featsieve.searches.relevance.terms import Terms, in_blocks, normal_scores
from featsieve.steps import Steps
from featsieve.targets import Numbers
from featsieve.trees.forest import Forest, Growth
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Bools, Floats, Ints

_PROBED_STEPS = 10
_MOST_PROBED_TERMS = 2
_LEAST_BAR = 1e-9
_LONG_MEMORY = 0.5
"""In a series with a longer memory, a real trend would beat rotated ones by chance."""
_ROUNDING = 1e-6
_BINS = 256
"""With no more distinct values than this, a node counts its rows by value and need not sort them."""


class _Probe:
    """Forward selection of a linear model that stops where a shadow would enter (Thomas and others, 2017).

    It finds the weak, straight effects that a forest of few rows misses. Its path is the same in every round.
    """

    def __init__(self, terms: Terms) -> None:
        regression = Regression(terms)
        # Among many levels of one text feature, some level would be the luckiest term of all too often.
        straight_terms = np.bincount(terms.owners[~terms.is_curved], minlength=terms.units)
        self._is_probed = ~terms.is_curved & (straight_terms[terms.owners] <= _MOST_PROBED_TERMS)
        self._terms = terms
        self._squares = regression.squares
        self.strengths = terms.greatest_by_unit(regression.gains([])[0] * terms.favour)
        """What each unit explains alone, by a line or a curve."""
        self._path: list[int] = []
        self._statistics: list[float] = []
        residuals = []
        for _ in range(_PROBED_STEPS):
            gains, unexplained = regression.gains(self._path)
            gains[~self._is_probed] = 0
            self._statistics.append(gains.max() / unexplained * regression.freedom(self._path))
            residuals.append(
                regression.residuals(terms.outputs, self._path) * (len(terms.samples) / unexplained) ** 0.5
            )
            self._path.append(int(gains.argmax()))
            if not gains.any():
                break
        self._residuals = np.array(residuals)
        """Steps x outputs x rows."""

    def against_shadows(self, shadow_rows: Ints) -> tuple[Floats, Floats]:
        """By unit: its statistic over the best shadow's, or 0 past the first lost step; and its shadow's strength."""
        terms = self._terms
        steps, outputs, rows = self._residuals.shape
        # To move the residuals back costs far less than to move every term, and gives the same products.
        moved = np.array([np.bincount(shadow_rows, own, rows) for own in self._residuals.reshape(-1, rows)], np.float32)
        products = (moved @ terms.values.T).reshape(steps, outputs, -1)
        statistics = (products**2).sum(axis=1) / self._squares
        bars = statistics.max(axis=1, where=self._is_probed, initial=_LEAST_BAR)
        ratios = np.zeros(terms.units)
        for unit, own, bar in zip(terms.owners[self._path], self._statistics, bars, strict=True):
            ratios[unit] = max(ratios[unit], own / bar)
            if own <= bar:
                break
        return ratios, terms.greatest_by_unit(statistics[0] * terms.favour)


class Shadows:
    """With covariates or a past, the forests are grown on what those leave of each feature and of the target."""

    def __init__(self, candidates: Candidates, terms: Terms) -> None:
        self._design = candidates.design
        self._terms = terms
        self._probe = _Probe(terms)
        self._owners = candidates.owners
        columns, _ = candidates.design.scaled("none")
        is_free = self._owners < candidates.free
        self._covariates = np.flatnonzero(~is_free)
        self._is_adjusted = len(self._covariates) > 0 or terms.adjustment.memory > _LONG_MEMORY
        if self._is_adjusted:
            adjustment = terms.adjustment
            for block in in_blocks(np.flatnonzero(is_free), len(terms.samples)):
                columns[block] = adjustment.residuals(normal_scores(columns[block])) / adjustment.root_weights
            # Of a column that the covariates imply, only rounding is left.
            columns[is_free & (columns.std(axis=1) < _ROUNDING)] = 0
        self._columns = RankedColumns(columns)
        self._columns.coarsen(_BINS)

    def ratios(self, playing: Bools, growth: Growth, random: np.random.Generator) -> Steps[Floats]:
        """By unit: the higher of its two importances, each over the best shadow's."""
        samples = self._terms.samples
        shadow_rows = samples.structure.shadow_rows(random)
        probed, shadow_strengths = self._probe.against_shadows(shadow_rows)

        # Rejected units keep their shadows, or the bar would sink. Both sides are screened alike, so it stays fair.
        most = forest_units(len(samples))
        strongest = np.argsort(-self._probe.strengths, kind="stable")[:most]
        real = self._columns_of(strongest[playing[strongest]])
        shadowed = self._columns_of(np.argsort(-shadow_strengths, kind="stable")[:most])
        columns = _beside_shadows(self._columns, np.append(real, self._covariates), shadowed, shadow_rows)
        importances = yield from self._importances(columns, growth)

        own = np.bincount(self._owners[real], importances[: len(real)], len(playing))
        bar = np.bincount(self._owners[shadowed], importances[len(real) + len(self._covariates) :]).max(
            initial=_LEAST_BAR
        )
        return np.where(playing, np.maximum(probed, own / bar), 0.0)

    def _columns_of(self, units: Ints) -> Ints:
        return np.flatnonzero(np.isin(self._owners, units))

    def _importances(self, columns: RankedColumns, growth: Growth) -> Steps[Floats]:
        terms = self._terms
        if self._is_adjusted:
            outputs = terms.outputs / terms.adjustment.root_weights
            forests = [Forest(columns, output, Numbers(), terms.samples.row_weights) for output in outputs]
        else:
            forests = [Forest.on(self._design, columns)]
        growth = replace(growth, trees=max(growth.trees // len(forests), 1))
        width = len(columns.keys)
        total = np.zeros(width)
        for forest in forests:
            draws = tree_rows(len(terms.samples))
            total += yield from forest.importances(np.arange(width), growth, tried_columns(width), draws)
        return total


def _beside_shadows(columns: RankedColumns, real: Ints, shadowed: Ints, shadow_rows: Ints) -> RankedColumns:
    """The columns `real`, and then the shadows of `shadowed`, without ranking any again."""
    ranked = columns.ranked
    both = np.append(real, shadowed)
    ranks = np.empty((len(both), len(shadow_rows)), ranked.ranks.dtype)
    ranks[: len(real)] = ranked.ranks[real]
    ranks[len(real) :] = ranked.ranks[shadowed].take(shadow_rows, axis=1)
    joined = copy.copy(columns)
    joined.ranked = ranked._replace(
        ranks=ranks, values=ranked.values[both], distinct=ranked.distinct[both], test=ranked.test[both]
    )
    joined.keys = np.append(columns.keys[real], ~columns.keys[shadowed])
    return joined
