from typing import Literal

from featsieve.costs import Cost
from featsieve.costs.filters import sample_distance_cost
from featsieve.criteria.base import Criterion, Scorer, Shape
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
        """One more copy than usual, for the rows about their classes' means."""
        return 32 * shape.rows

    def prepared_cost(self, shape: Shape, size: float) -> Cost:
        return sample_distance_cost(shape.rows, shape.classes, size, self.metric)

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.distance import scorers

        if self.metric == "mahalanobis":
            return scorers.Whitened(design, self.scale)
        if self.metric == "manhattan":
            return scorers.Manhattan(design, self.scale)
        if self.metric == "cosine":
            return scorers.Cosine(design, self.scale)
        return scorers.Pairwise(design, self.scale, largest=self.metric == "chebyshev")
