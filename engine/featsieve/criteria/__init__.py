"""The criteria: what J(S) means. To add one, subclass `Criterion` and list it here."""

from typing import get_args

from featsieve.criteria.base import Criterion
from featsieve.criteria.distance.sample_distance import SampleDistance
from featsieve.criteria.gaussian.bhattacharyya import Bhattacharyya, JeffriesMatusita
from featsieve.criteria.gaussian.divergence import Divergence
from featsieve.criteria.gaussian.least_squares import LeastSquares
from featsieve.criteria.gaussian.mahalanobis import Mahalanobis
from featsieve.criteria.gaussian.scatter import Scatter
from featsieve.criteria.models.cox import Cox
from featsieve.criteria.models.knn import Knn
from featsieve.criteria.models.lda import Lda
from featsieve.criteria.models.lightgbm import Lightgbm
from featsieve.criteria.models.linear import Linear
from featsieve.criteria.models.logistic import Logistic
from featsieve.criteria.models.naive_bayes import NaiveBayes
from featsieve.criteria.models.qda import Qda
from featsieve.criteria.models.svm import Svm
from featsieve.criteria.models.trees import GradientBoosting, RandomForest, Tree

AnyModel = (
    Knn | Lda | Linear | Qda | NaiveBayes | Logistic | Svm | Tree | RandomForest | GradientBoosting | Lightgbm | Cox
)
AnyCriterion = (
    AnyModel | LeastSquares | Scatter | Divergence | Bhattacharyya | JeffriesMatusita | Mahalanobis | SampleDistance
)

CRITERIA: dict[str, type[Criterion]] = {kind.model_fields["name"].default: kind for kind in get_args(AnyCriterion)}
