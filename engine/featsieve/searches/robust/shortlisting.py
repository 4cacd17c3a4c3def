"""Cuts the units down to a few dozen, by three views that miss different things."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.searches.ranking.candidates import Candidates
from featsieve.searches.robust import limits
from featsieve.searches.robust.scaled import Scaled, scaled_rows
from featsieve.steps import Steps
from featsieve.trees.forest import Forest, Growth
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_STRONGEST_ALONE = 6
_MOST_ADDED = 8
"""How many units the F statistic and the linear fit may each put forward."""
_FORWARD_ROWS = 4000
_RIDGE_ROWS = 3


@dataclass(frozen=True)
class Shortlist:
    units: Ints
    importances: Floats
    """By the last forest. A unit that only another view put forward has the least of them."""
    rest: Ints
    """The other free units, best first."""


def shortlist(evaluator: "Evaluator", design: Design, random: np.random.Generator) -> Steps[Shortlist]:
    """A forest sees interactions, the F statistic weak effects, and a linear fit what only corrects another feature."""
    space = evaluator.space
    features = evaluator.problem.info.features
    length = limits.shortlist_length(space)
    ranked = np.argsort(-space.relevance_of(design.relevance), kind="stable")
    yield
    room = limits.forest_units(evaluator.problem, len(design.samples))
    # A wild cell hides a feature from the F statistic, but not from a forest.
    wild = [unit for unit in ranked[room:] if features[space.members[unit][0]].outliers][: room // 4]
    sample = design.on_rows(design.samples.drawn_evenly(limits.FOREST_ROWS, random))
    candidates = Candidates.of(evaluator, np.append(ranked[:room], np.array(wild, np.int64)), sample)
    order, importances = yield from _eliminate(candidates, length, random)
    units = candidates.units[order]

    extra = ranked[:_STRONGEST_ALONE]
    if len(order) > length:
        few = candidates.design.on_rows(sample.samples.drawn_evenly(_FORWARD_ROWS, random))
        places = candidates.owners[_significant_additions(scaled_rows(few))]
        extra = np.append(extra, candidates.units[places[places < candidates.free]])
    listed = np.array(list(dict.fromkeys([*units[:length].tolist(), *extra.tolist()])))
    rest = np.append(units, ranked[~np.isin(ranked, units)])
    importances = np.pad(importances, (0, len(listed) - len(importances)), "minimum")
    return Shortlist(listed, importances, rest[~np.isin(rest, listed)])


def _eliminate(candidates: Candidates, length: int, random: np.random.Generator) -> Steps[tuple[Ints, Floats]]:
    """The free candidates' places, best first, and the importances of the first `length`."""
    ranked = RankedColumns(candidates.design.scaled("none")[0])
    rows = len(candidates.design.samples)
    depth = None
    if rows > limits.TREE_ROWS:
        depth = limits.TALL_DEPTH
        ranked.coarsen(limits.TALL_BINS)
    forest = Forest.on(candidates.design, ranked)
    order = np.arange(candidates.free)
    size = candidates.free
    while True:
        yield
        kept = np.append(order[:size], np.arange(candidates.free, len(candidates.units)))
        columns = np.flatnonzero(np.isin(candidates.owners, kept))
        growth = Growth(limits.trees_for(rows, size <= length), depth, seed=int(random.integers(2**32)))
        tried = math.isqrt(len(columns))
        by_column = np.zeros(len(candidates.owners))
        by_column[columns] = yield from forest.importances(columns, growth, tried, min(rows, limits.TREE_ROWS))
        importances = candidates.by_unit(by_column)
        order[:size] = order[:size][np.argsort(-importances[order[:size]], kind="stable")]
        if size <= length:
            return order, importances[order[:size]]
        size = max(int(size * limits.KEPT_SHARE), length)


def _significant_additions(scaled: Scaled) -> list[int]:
    """The columns of forward least squares, for as long as each gains more than the best of so many would by chance."""
    width, rows = scaled.values.shape
    weighted = scaled.values * scaled.weights
    variances = np.einsum("ij,ij->i", weighted, scaled.values) + _RIDGE_ROWS / rows
    products = weighted @ scaled.targets.T
    unexplained = 1.0
    factors = np.empty((0, width))
    chosen: list[int] = []
    while len(chosen) < min(_MOST_ADDED, width):
        gains = (products**2).sum(axis=1) / np.maximum(variances, 1e-9)
        gains[chosen] = 0
        best = int(gains.argmax())
        # The price of one more column in the extended BIC of Chen and Chen (2008).
        if gains[best] * rows < unexplained * (2 * math.log(width) + math.log(rows)):
            break
        length = math.sqrt(variances[best])
        factor = (weighted @ scaled.values[best] - factors[:, best] @ factors) / length
        products = products - np.outer(factor, products[best] / length)
        variances = variances - factor**2
        unexplained -= gains[best]
        factors = np.vstack([factors, factor])
        chosen.append(best)
    return chosen
