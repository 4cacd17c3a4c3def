from typing import Literal

from featsieve.criteria.base import NANOSECOND, Cost, Criterion, Scorer, Shape
from featsieve.data.columns.design import Design


class SampleDistance(Criterion):
    """The mean distance between rows of different classes, over pairs of classes. It assumes no distribution."""

    name: Literal["sample_distance"] = "sample_distance"
    """Which criterion."""
    metric: Literal["euclidean", "manhattan", "chebyshev", "cosine", "mahalanobis"] = "euclidean"
    """The distance. `mahalanobis` is under the subset's within-class covariance. `cosine` alone is not monotone."""

    @property
    def monotone(self) -> bool:
        return self.metric != "cosine"

    @property
    def skips_reference_levels(self) -> bool:
        return self.metric == "mahalanobis"

    def column_bytes(self, shape: Shape) -> float:
        return 32 * shape.rows

    def prepared_cost(self, shape: Shape, size: float) -> Cost:
        pairs = shape.rows**2 * (1 - 1 / shape.classes) / 2
        column = (pairs * 0.06 + 4 * shape.rows) * NANOSECOND
        finish = (pairs * 0.22 + 2 * shape.rows) * NANOSECOND
        memory = 8 * shape.rows * size
        if self.metric == "manhattan":
            return Cost(50 * NANOSECOND, 10 * size * NANOSECOND, 10e-6, memory)
        if self.metric == "cosine":
            each = (200 + shape.rows * size * 0.4 + 4 * shape.rows) * NANOSECOND
            return Cost(each, each, 10e-6, memory)
        if self.metric == "mahalanobis":
            each = 50e-6 + finish + size * column + (shape.rows + size) * size**2 * 0.1 * NANOSECOND
            return Cost(each, each, 10e-6, memory + 32 * size**2)
        return Cost(finish + column, finish + size * column, 20e-6 + size * column, memory)

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.distance import scorers

        if self.metric == "mahalanobis":
            return scorers.Whitened(design, self.scale)
        if self.metric == "manhattan":
            return scorers.Manhattan(design, self.scale)
        if self.metric == "cosine":
            return scorers.Cosine(design, self.scale)
        return scorers.Pairwise(design, self.scale, largest=self.metric == "chebyshev")
