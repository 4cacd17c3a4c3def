"""The criteria: what J(S) means. To add one, subclass `Criterion` and list it here."""

from typing import get_args

from featsieve.criteria.base import Criterion
from featsieve.criteria.classifiers.knn import Knn
from featsieve.criteria.classifiers.lda import Lda
from featsieve.criteria.classifiers.logistic import Logistic
from featsieve.criteria.classifiers.naive_bayes import NaiveBayes
from featsieve.criteria.classifiers.qda import Qda
from featsieve.criteria.classifiers.svm import Svm
from featsieve.criteria.classifiers.trees import GradientBoosting, RandomForest, Tree
from featsieve.criteria.gaussian.bhattacharyya import Bhattacharyya, JeffriesMatusita
from featsieve.criteria.gaussian.divergence import Divergence
from featsieve.criteria.gaussian.mahalanobis import Mahalanobis
from featsieve.criteria.gaussian.scatter import Scatter
from featsieve.criteria.sample_distance import SampleDistance

AnyClassifier = Knn | Lda | Qda | NaiveBayes | Logistic | Svm | Tree | RandomForest | GradientBoosting
AnyCriterion = AnyClassifier | Scatter | Divergence | Bhattacharyya | JeffriesMatusita | Mahalanobis | SampleDistance

CRITERIA: dict[str, type[Criterion]] = {kind.model_fields["name"].default: kind for kind in get_args(AnyCriterion)}
