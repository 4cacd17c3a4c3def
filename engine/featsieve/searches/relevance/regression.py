"""Tests of what some terms add to others, by least squares, with errors that allow for the rows' structure."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc, logsumexp

from featsieve.data.rows.structure import renumbered
from featsieve.searches.relevance.terms import Terms, orthonormal
from featsieve.types import Floats, Ints

_LEAST_NEW_SHARE = 1e-4
"""A term of which the given ones leave less adds nothing that single precision could tell from rounding."""
_LEAST_UNEXPLAINED = 1e-4
"""The same of the outputs."""
_SHARED_BY_A_PERIOD = 0.5
"""A term with more of its variance between periods is common to the units, as an interest rate is."""
_RARE_KURTOSIS = 10
"""About that of a flag which a tenth of the rows have."""
_TILTS = np.linspace(-8, 8, 32)
"""Where a cumulant generating function is taken. An even count leaves out 0."""


class _Partition:
    """Parts of the rows that may be taken as independent of one another."""

    def __init__(self, parts: Ints, terms: Terms) -> None:
        rows = len(parts)
        root_weights = terms.adjustment.root_weights
        self._members = csr_array((np.ones(rows), (parts, np.arange(rows))))
        self.is_by_row = self._members.shape[0] == rows
        self._root_weights = root_weights
        self._weights = np.bincount(parts, root_weights**2)
        self._shares = self._weights / self._weights.sum()
        # Unequal parts count as fewer, by Kish's formula. What the covariates fit of their means is spent.
        self._count = 1 / (self._shares**2).sum()
        self._spent = self.between(terms.adjustment.basis)

    def between(self, basis: Floats) -> float:
        """How much of these orthonormal rows lies in the parts' means: each counts from 0 to 1."""
        sums = self._members @ (basis * self._root_weights).T
        return float((sums**2 / self._weights[:, None]).sum())

    def p_value(self, tested: Floats, outputs: Floats, spent: float) -> float:
        """Of the score test with a sandwich variance (Liang and Zeger, 1986), pooled over its dimensions as by Rao and
        Scott. `tested` and `outputs` are orthonormal residuals, whose fit has `spent` degrees of freedom."""
        freedom = self._count - self._spent - spent - 1
        if freedom < 1:
            return 1.0
        explained = 0.0
        spread = 0.0
        for output in outputs:
            scores = self._members @ (tested * output).T
            totals = scores.sum(axis=0)
            explained += (totals**2).sum()
            spread += ((scores - self._shares[:, None] * totals) ** 2).sum()
        ratio = explained / max(spread, 1e-300) * freedom / self._count
        return float(fdtrc(len(tested) * len(outputs), freedom, ratio))


class Regression:
    """Of the outputs on any of the terms, which are named by their places."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._rows = len(terms.samples)
        self.squares = np.einsum("tr,tr->t", terms.values, terms.values).astype(float)
        self._with_outputs = (terms.outputs.astype(np.float32) @ terms.values.T).astype(float)
        self._products: dict[int, Floats] = {}
        structure = terms.samples.structure
        self._parts = _Partition(structure.independent_parts, terms)
        self._periods = None if structure.periods is None else _Partition(renumbered(structure.periods), terms)

    def products(self, term: int) -> Floats:
        """With every term."""
        if term not in self._products:
            self._products[term] = self.terms.values @ self.terms.values[term]
        return self._products[term]

    def correlations(self, term: int) -> Floats:
        return np.asarray(self.products(term) / np.sqrt(self.squares * self.squares[term]))

    def _whitener(self, given: Sequence[int]) -> Floats:
        """The matrix that makes the given terms orthonormal. It has a row less for each that the others imply."""
        places = np.array(given, np.int64)
        gram = np.array([self.products(term)[places] for term in given], float).reshape(len(given), len(given))
        variances, directions = np.linalg.eigh(gram)
        kept = variances > _LEAST_NEW_SHARE * self.squares[places].min(initial=np.inf) / 10
        return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T)

    def freedom(self, given: Sequence[int]) -> int:
        return self._rows - len(self.terms.adjustment.basis) - len(given)

    def gains(self, given: Sequence[int]) -> tuple[Floats, float]:
        """The fall in the sum of squares that each term would bring beside these, and the sum that is left."""
        whitener = self._whitener(given)
        products = np.array([self.products(term) for term in given]).reshape(len(given), len(self.squares))
        factor = whitener @ products
        along = self._with_outputs[:, np.array(given, np.int64)] @ whitener.T
        squares = self.squares - (factor**2).sum(axis=0)
        squares[squares < _LEAST_NEW_SHARE * self.squares] = np.inf
        gains = ((self._with_outputs - along @ factor) ** 2).sum(axis=0) / squares
        whole = self.terms.outputs.size
        return gains, max(whole - (along**2).sum(), _LEAST_UNEXPLAINED * whole)

    def plain_p_values(self, given: Sequence[int]) -> Floats:
        """Of each term beside these, if the rows were independent and alike. `p_value` is about this or higher."""
        gains, unexplained = self.gains(given)
        freedom = max(self.freedom(given) - 1, 1)
        ratios = gains / np.maximum(unexplained - gains, 1e-300) * freedom
        return np.asarray(fdtrc(len(self.terms.outputs), len(self.terms.outputs) * freedom, ratios))

    def residuals(self, vectors: Floats, given: Sequence[int]) -> Floats:
        whitener = self._whitener(given)
        values = self.terms.values[np.array(given, np.int64)]
        coefficients = (vectors.astype(np.float32) @ values.T) @ whitener.T @ whitener
        return np.asarray(vectors - coefficients.astype(np.float32) @ values)

    def p_value(self, own: Sequence[int], given: Sequence[int]) -> float:
        """That the terms `own` add nothing to those `given`: the highest of the F test's and the sandwich tests'."""
        scales = np.sqrt(self._rows / self.squares[list(own)])
        residuals = self.residuals(
            np.vstack([self.terms.values[list(own)] * scales[:, None], self.terms.outputs]), given
        )
        tested = orthonormal(residuals[: len(own)], _LEAST_NEW_SHARE)
        outputs = orthonormal(residuals[len(own) :], _LEAST_UNEXPLAINED)
        freedom = self.freedom(given) - len(tested)
        if not len(tested) or not len(outputs) or freedom < 1:
            return 1.0
        share = ((tested @ outputs.T) ** 2).sum() / len(outputs)
        ratio = share / len(tested) / max(1 - share, 1e-300) * freedom
        plain = float(fdtrc(len(tested) * len(outputs), len(outputs) * freedom, ratio))

        partitions = [self._parts]
        if self._periods and self._periods.between(tested) > _SHARED_BY_A_PERIOD * len(tested):
            partitions.append(self._periods)
        robust = max(each.p_value(tested, outputs, self._spent(each, given)) for each in partitions)
        if self._parts.is_by_row and len(tested) == len(outputs) == 1 and _is_rare(tested[0]):
            # A sandwich statistic cannot pass the number of rows that have a flag, however large its effect.
            robust = min(robust, _chernoff_bound(tested[0], outputs[0]))
        return max(plain, robust)

    def _spent(self, partition: _Partition, given: Sequence[int]) -> float:
        """How many of the partition's degrees of freedom the given terms take."""
        if partition.is_by_row:
            return len(given)
        return partition.between(self._whitener(given) @ self.terms.values[np.array(given, np.int64)])


def _is_rare(term: Floats) -> bool:
    return bool(len(term) * (term**4).sum() > _RARE_KURTOSIS)


def _chernoff_bound(term: Floats, output: Floats) -> float:
    """On the chance of so large a product, if each row's output were drawn from all of them. Both have unit length."""
    output = output * len(output) ** 0.5
    term = term / np.abs(term).max() * np.sign(term @ output)
    # The function over the square of its argument is smooth enough to interpolate.
    curvatures = (logsumexp(_TILTS[:, None] * output, axis=1) - np.log(len(output))) / _TILTS**2
    tilted = np.geomspace(0.05, _TILTS[-1], 24)[:, None] * term
    exponents = (np.interp(tilted, _TILTS, curvatures) * tilted**2).sum(axis=1) - tilted @ output
    return float(2 * np.exp(exponents.min()))
