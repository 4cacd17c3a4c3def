"""The criteria that are one model's cross-validated score."""

from typing import Annotated

from pydantic import Field

from featsieve.criteria.models.cox import Cox
from featsieve.criteria.models.histogram_boosting import HistogramBoosting
from featsieve.criteria.models.knn import Knn
from featsieve.criteria.models.lda import Lda
from featsieve.criteria.models.lightgbm import Lightgbm
from featsieve.criteria.models.linear import Linear
from featsieve.criteria.models.logistic import Logistic
from featsieve.criteria.models.naive_bayes import NaiveBayes
from featsieve.criteria.models.qda import Qda
from featsieve.criteria.models.svm import Svm
from featsieve.criteria.models.trees import GradientBoosting, RandomForest, Tree
from featsieve.types import by_name

AnyModel = (
    Knn
    | Lda
    | Linear
    | Qda
    | NaiveBayes
    | Logistic
    | Svm
    | Tree
    | RandomForest
    | GradientBoosting
    | HistogramBoosting
    | Lightgbm
    | Cox
)
ModelChoice = Annotated[AnyModel, Field(discriminator="name"), by_name(AnyModel, "lda")]
