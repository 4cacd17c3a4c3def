"""The criteria: what J(S) means. To add one, subclass `Criterion` and list it here, or a model in `any_model.py`."""

from typing import get_args

from featsieve.criteria.any_model import AnyModel
from featsieve.criteria.base import Criterion
from featsieve.criteria.best_model import BestModel
from featsieve.criteria.distance.sample_distance import SampleDistance
from featsieve.criteria.gaussian.bhattacharyya import Bhattacharyya, JeffriesMatusita
from featsieve.criteria.gaussian.divergence import Divergence
from featsieve.criteria.gaussian.least_squares import LeastSquares
from featsieve.criteria.gaussian.mahalanobis import Mahalanobis
from featsieve.criteria.gaussian.scatter import Scatter

__all__ = ["CRITERIA", "AnyCriterion", "AnyModel"]

AnyCriterion = (
    BestModel
    | AnyModel
    | LeastSquares
    | Scatter
    | Divergence
    | Bhattacharyya
    | JeffriesMatusita
    | Mahalanobis
    | SampleDistance
)

CRITERIA: dict[str, type[Criterion]] = {kind.model_fields["name"].default: kind for kind in get_args(AnyCriterion)}
