"""From the folds' held-out curves to a size, an order and a model.

The first point of a flat and noisy curve that comes near its top is a lottery. So the size is read from a family of
fitted curves, each weighed by its likelihood, unless the curve turns a corner that leaves no doubt.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsieve.types import Floats, Ints

# These were tuned together on the development tables of `benchmarks.held_out`, and on planted features.
_EXPONENTS = np.array([-1, 0.01, 0.5, 1, 2])
"""A fitted curve rises as -size ** -exponent until it levels off: from a straight line to a sharp bend."""
_NOISE_FACTOR = 2.0
"""Neighbouring sizes share their errors, and folds their training rows, so a point says less than its spread shows."""
_MISFIT = 0.3
"""No simple curve fits the steep part, so a point may also be out by this share of its distance from the top."""
_CAUTION = 1.5
"""The size is so many standard deviations above the likely one, on a log scale: a doubt must not cost score."""
_CORNER_ERRORS = 4.0
_CORNER_TOLERANCES = 5.0
_CORNER_REMAINDER = 0.2
"""The step into a corner is this many standard errors and tolerances high, and at most this share of it is left."""
_FALLEN_ERRORS = 4.0
_SMOOTHING_WIDTH = 0.6
"""Orders are compared over the sizes within about this distance, in natural logarithms."""
_FIRST_ORDER_LEAD = 0.3
"""In standard errors. The first order is the steadiest, and keeps its place where the others are hardly better."""


@dataclass(frozen=True)
class Curves:
    """Held-out merits of several orders under several models. Higher is better, and NaN was not scored."""

    sizes: Ints
    """Ascending, and at least 1."""
    merits: Floats
    """Folds x orders x models x sizes."""

    @staticmethod
    def of(sizes: Ints, merits: Floats) -> "Curves | None":
        """Without the folds that scored nothing, and the sizes that no model scored in all the others."""
        merits = merits[np.isfinite(merits).any(axis=(1, 2, 3))]
        scored = np.asarray(np.isfinite(merits).all(axis=0)).any(axis=(0, 1))
        if not len(merits) or not scored.any():
            return None
        return Curves(sizes[scored], merits[..., scored])

    def up_to(self, most: int) -> "Curves":
        """Without the larger sizes, but with at least one."""
        count = max(int(self.sizes.searchsorted(most, "right")), 1)
        return Curves(self.sizes[:count], self.merits[..., :count])

    @cached_property
    def _means(self) -> Floats:
        """Orders x models x sizes."""
        means = self.merits.mean(axis=0)
        return np.where(np.isfinite(means), means, -np.inf)

    @cached_property
    def _by_fold(self) -> Floats:
        """Folds x sizes, each size under the order and the model that do best there."""
        folds, _, _, sizes = self.merits.shape
        best = self._means.reshape(-1, sizes).argmax(axis=0)
        return self.merits.reshape(folds, -1, sizes)[:, best, np.arange(sizes)]

    @cached_property
    def envelope(self) -> Floats:
        """The best mean at each size."""
        return np.asarray(self._by_fold.mean(axis=0))

    @cached_property
    def _noise(self) -> float:
        """The standard error of a point in the upper half of the curve, relative to the others there."""
        upper = self._by_fold[:, np.argsort(-self.envelope, kind="stable")[: max(len(self.sizes) // 2, 3)]]
        folds, sizes = upper.shape
        residuals = upper - upper.mean(axis=0) - upper.mean(axis=1, keepdims=True) + upper.mean()
        return float(np.sqrt((residuals**2).sum() / max((folds - 1) * (sizes - 1), 1) / folds))

    def least_size(self, tolerance: float) -> int:
        """The fewest features that give up no more than `tolerance` against the best size."""
        corner = self._corner(tolerance)
        if corner is not None:
            return corner
        # Where more features clearly do harm, the fitted curves, which never fall, have nothing to learn.
        near_the_top = self.envelope >= self.envelope.max() - max(_FALLEN_ERRORS * self._noise, 2 * tolerance)
        return self.up_to(int(self.sizes[near_the_top][-1]))._fitted_size(tolerance)

    def _corner(self, tolerance: float) -> int | None:
        """The first size that is clearly better than all before it, and after which next to nothing is gained."""
        curve = self.envelope
        for place in range(1, len(curve) - 1):
            step = curve[place] - curve[:place].max()
            steps = self._by_fold[:, place] - self._by_fold[:, place - 1]
            error = steps.std() / np.sqrt(max(len(steps) - 1, 1))
            is_clear = step > max(_CORNER_ERRORS * error, _CORNER_TOLERANCES * tolerance)
            is_last = curve[place:].max() - curve[place] <= max(
                tolerance, min(2 * self._noise, _CORNER_REMAINDER * step)
            )
            if is_clear and is_last:
                return int(self.sizes[place])
        return None

    def _fitted_size(self, tolerance: float) -> int:
        sizes = self.sizes.astype(float)
        curve = self.envelope - self.envelope.max()
        top = np.sort(curve)[-3:].mean()
        shortfall = np.maximum(top - tolerance - np.maximum.accumulate(curve), 0)
        # The last term only keeps a curve with no noise at all from having infinite weights.
        errors = np.hypot(_NOISE_FACTOR * self._noise, _MISFIT * shortfall) + 1e-4 * -curve.min() + 1e-100
        weights = (errors.min() / errors) ** 2

        # Shapes x sizes: how far each curve lies below its top, but for a factor. One levels off at each size.
        powers = np.sign(_EXPONENTS)[:, None] * sizes ** -_EXPONENTS[:, None]
        shapes = np.maximum(powers[:, None, :] - powers[:, :, None], 0).reshape(-1, len(sizes))
        centred = shapes - np.average(shapes, axis=1, weights=weights)[:, None]
        levelled = curve - np.average(curve, weights=weights)
        factors = -(centred * weights) @ levelled / np.maximum(centred**2 @ weights, 1e-300)
        factors = np.maximum(factors, 0)[:, None]
        misfits = (((levelled + factors * centred) / errors) ** 2).sum(axis=1)
        likelihoods = np.exp((misfits.min() - misfits) / 2)

        enough = np.log(sizes[(factors * shapes <= tolerance).argmax(axis=1)])
        likely = np.average(enough, weights=likelihoods)
        doubt = np.sqrt(np.average((enough - likely) ** 2, weights=likelihoods))
        return int(self.sizes[np.abs(np.log(sizes) - likely - _CAUTION * doubt).argmin()])

    def best_order(self, size: int) -> int:
        """The order that does best at about this size, each under its own best model."""
        distances = np.log(self.sizes / size) / _SMOOTHING_WIDTH
        near = np.abs(distances) <= max(np.abs(distances).min(), 2.0)
        weights = np.exp(-(distances[near] ** 2) / 2) + 1e-100
        merits = np.average(self._means.max(axis=1)[:, near], axis=1, weights=weights)
        merits[0] += _FIRST_ORDER_LEAD * self._noise
        return int(merits.argmax())

    def best_model(self, order: int, size: int) -> int:
        """At the nearest size that was scored."""
        return int(self._means[order, :, np.abs(np.log(self.sizes / size)).argmin()].argmax())
