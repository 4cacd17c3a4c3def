"""The settings that the Gaussian criteria share."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featsieve.costs import Cost
from featsieve.costs.filters import FormulaSize, gaussian_cost
from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.criteria.gaussian.formula import ClassMoments, Formula
from featsieve.data.columns.design import Design
from featsieve.types import Ints, must_be

Ridge = Annotated[Literal["auto"] | Annotated[float, Field(ge=0, le=1e6)], must_be("auto, or from 0 to 1e6")]
Shrinkage = Annotated[Literal["auto"] | Annotated[float, Field(ge=0, le=1)], must_be("auto, or from 0 to 1")]


class QuadraticForm(Criterion):
    """A criterion that is built from v' C^-1 v, and so has compiled complete searches."""

    @property
    def monotone(self) -> bool:
        return True

    @property
    def skips_reference_levels(self) -> bool:
        return True

    @abstractmethod
    def formula_size(self, classes: int) -> FormulaSize:
        """For a table of so many classes."""

    def prepared_cost(self, shape: Shape, size: float) -> Cost:
        return gaussian_cost(shape.rows, shape.columns, shape.classes, size, self.formula_size(shape.classes))


class Gaussian(QuadraticForm):
    """A criterion of the classes' means and covariances."""

    ridge: Ridge = "auto"
    """Added to the diagonal of every covariance. `auto` is 1e-6 where the within-class covariance of all the features
    is singular, else 0."""

    @abstractmethod
    def formula(self, classes: ClassMoments) -> Formula: ...

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.gaussian.scorer import separation_scorer

        return separation_scorer(design, self.scale, self.formula, self.ridge)


class ClassGaussian(Gaussian):
    """A criterion that inverts single classes' or pairs' covariances."""

    shrinkage: Shrinkage = "auto"
    """How far each class's covariance is drawn towards the pooled one. `auto` is 0.5 where one that the criterion
    inverts is singular on all the features, or the data has text columns, else 0."""

    def pooled(self, classes: ClassMoments) -> Ints:
        """The sets of classes, a row each, whose pooled covariance must be regular."""
        return np.arange(len(classes.counts))[:, None]

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.gaussian.scorer import separation_scorer

        return separation_scorer(design, self.scale, self.formula, self.ridge, self.shrinkage, self.pooled)
