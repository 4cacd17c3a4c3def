"""Bins the features once, and ranks them by the entropies of their joint counts."""

import numpy as np
from numpy.typing import NDArray

from featsieve.compiled.jit import kernel
from featsieve.compiled.tree_splits import Indices
from featsieve.data.columns.encoding import MANY_LEVELS, TargetMeans
from featsieve.searches.ranking.candidates import Candidates
from featsieve.steps import Steps
from featsieve.subsets.space import Space
from featsieve.targets import Classes
from featsieve.types import Floats, Ints

Codes = NDArray[np.uint8]
_BLOCK_CELLS = 1 << 20


def binned(values: Floats, bins: int) -> Codes:
    """Columns x rows. A column of few enough values keeps them apart, and a missing cell gets a bin of its own."""
    values = np.ascontiguousarray(values)
    codes = np.empty(values.shape, np.uint8)
    _bin(values, np.sort(values), np.empty(bins), codes)
    return codes


@kernel
def _bin(values: Floats, ordered: Floats, edges: Floats, codes: Codes) -> None:
    bins = len(edges)
    for column in range(len(values)):
        own = ordered[column]
        present = 0
        distinct = 0
        # Missing cells sort last, and are unequal to themselves.
        while present < len(own) and own[present] == own[present]:
            if not present or own[present] != own[present - 1]:
                edges[min(distinct, bins - 1)] = own[present]
                distinct += 1
            present += 1
        if distinct > bins:
            for edge in range(bins):
                edges[edge] = own[((edge + 1) * present - 1) // bins]
        count = min(distinct, bins)
        cells = values[column]
        binned = codes[column]
        # Adding comparisons up avoids a branch, and vectorises.
        for row in range(len(cells)):
            binned[row] = count * (cells[row] != cells[row])
        for edge in range(count - 1):
            for row in range(len(cells)):
                binned[row] += cells[row] > edges[edge]


class Counts:
    """Entropies, in nats, of each feature's bins together with other columns."""

    def __init__(self, codes: Codes, target: Ints) -> None:
        self.codes = codes
        self._target = target
        self._bins = int(codes.max()) + 1
        self._classes = int(target.max()) + 1
        shares = np.arange(1, len(target) + 1) / len(target)
        self._terms = np.append(0.0, -shares * np.log(shares))
        self.own, with_target = self.beside(np.zeros(len(target), np.uint8))
        self.of_target = float(self._terms[np.bincount(target)].sum())
        self.relevance = self.own + self.of_target - with_target

    def beside(self, other: Codes) -> tuple[Floats, Floats]:
        """H(X, other) and H(X, other, target), for every feature X."""
        cells = ((other.astype(np.int64) * self._classes + self._target) * self._bins).astype(np.uint32)
        counts = np.zeros((int(other.max()) + 1, self._classes, self._bins), np.uint32)
        entropies = np.zeros((2, len(self.codes)))
        _count(self.codes, cells, counts.ravel(), counts, self._terms, entropies)
        return entropies[0], entropies[1]


@kernel
def _count(codes: Codes, cells: Indices, flat: Indices, counts: Indices, terms: Floats, entropies: Floats) -> None:
    for feature in range(len(codes)):
        own = codes[feature]
        pair = 0.0
        triple = 0.0
        for row in range(len(own)):
            flat[np.uint64(cells[row]) + np.uint64(own[row])] += 1
        for other in range(counts.shape[0]):
            for code in range(counts.shape[2]):
                both = np.uint64(0)
                part = 0.0
                for label in range(counts.shape[1]):
                    part += terms[counts[other, label, code]]
                    both += np.uint64(counts[other, label, code])
                pair += terms[both]
                triple += part
        for cell in range(len(flat)):
            flat[cell] = 0
        entropies[0, feature] = pair
        entropies[1, feature] = triple


class Merits:
    """Each feature's merit beside those that have been chosen."""

    def __init__(self, counts: Counts, method: str) -> None:
        self.values = counts.relevance
        self._counts = counts
        self._method = method
        self._chosen = 0
        self._sums = np.zeros(len(counts.codes))

    def choose(self, feature: int) -> None:
        counts = self._counts
        pair, triple = counts.beside(counts.codes[feature])
        together = pair + counts.of_target - triple
        self._chosen += 1
        if self._method == "cmim":
            self.values = np.minimum(self.values, together - counts.relevance[feature])
        elif self._method == "jmi":
            self._sums = self._sums + together
            self.values = self._sums
        else:
            self._sums = self._sums + counts.own + counts.own[feature] - pair
            self.values = counts.relevance - self._sums / self._chosen


def ranking(candidates: Candidates, space: Space, method: str, bins: int, count: int) -> Steps[Ints]:
    """The first `count` free units. A group of features has the merit of its best."""
    design = candidates.design
    features, firsts = np.unique(design.features, return_index=True)
    owners = candidates.owners[firsts]
    codes = np.empty((len(features), len(design.samples)), np.uint8)
    step = _BLOCK_CELLS // len(design.samples) + 1
    for start in range(0, len(features), step):
        codes[start : start + step] = binned(
            design.table.take(features[start : start + step], design.samples.rows), bins
        )
        yield
    for place in np.flatnonzero(np.isin(features, list(design.table.categories))):
        codes[place] = _categories(candidates, features[place], bins)
    target = design.labels
    if not isinstance(design.target, Classes):
        target = binned(design.target.as_outputs(design.labels), bins)[0].astype(np.int64)
    if design.samples.weights is not None:
        # Counts are whole numbers, so each row is repeated in proportion to its weight.
        shares = design.samples.weights.cumsum() / design.samples.weights.sum()
        rows = shares.searchsorted((np.arange(2 * len(target)) + 0.5) / (2 * len(target)))
        codes = codes.take(rows, axis=1)
        target = target[rows]
    merits = Merits(Counts(codes, target), method)
    order: list[int] = []
    joining = np.flatnonzero(owners >= candidates.free)
    while len(order) < count:
        for feature in joining.tolist():
            merits.choose(feature)
            yield
        by_unit = np.full(len(candidates.units), -np.inf)
        np.maximum.at(by_unit, owners, merits.values.round(10))
        joinable = space.addable(order) if len(order) < space.high else space.outside(order)
        open_places = np.flatnonzero(np.isin(candidates.units, joinable))
        if not len(open_places):
            break
        place = open_places[by_unit[open_places].argmax()]
        order.append(int(candidates.units[place]))
        joining = np.flatnonzero(owners == place)
    return np.array(order, np.int64)


def _categories(candidates: Candidates, feature: int, bins: int) -> Codes:
    """Its own levels; or where they are so many that any would seem informative, bins of their mean targets."""
    design = candidates.design
    if not isinstance(design.encoders[feature], TargetMeans):
        return binned(design.table.take(np.array([feature]), design.samples.rows), MANY_LEVELS).ravel()
    means = design.on_columns(np.flatnonzero(design.features == feature)).values()
    if len(means) > 1:
        means = means.argmax(axis=0)[None].astype(float)
    return binned(means, bins).ravel()
