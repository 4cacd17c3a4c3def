"""The settings and the form that the Gaussian criteria share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featsieve.compiled.link import Link
from featsieve.criteria.base import NANOSECOND, Cost, Criterion, Scorer, Shape
from featsieve.data.design import Design
from featsieve.types import Floats, Ints, must_be

PROOF_BYTES = 128 << 20
Ridge = Annotated[Literal["auto"] | Annotated[float, Field(ge=0, le=1e6)], must_be("auto, or from 0 to 1e6")]
Shrinkage = Annotated[Literal["auto"] | Annotated[float, Field(ge=0, le=1)], must_be("auto, or from 0 to 1")]


@dataclass(frozen=True)
class Classes:
    """The classes' moments. A covariance is written as its weights on the classes' scatter matrices."""

    counts: Ints
    means: Floats
    """Classes x columns."""
    shrinkage: float

    @cached_property
    def priors(self) -> Floats:
        priors: Floats = self.counts / self.counts.sum()
        return priors

    @cached_property
    def within(self) -> Floats:
        return np.full(len(self.counts), 1 / self.counts.sum())

    @cached_property
    def covariances(self) -> Floats:
        return self.shrunk(np.diag(1 / np.maximum(self.counts - 1, 1)))

    @cached_property
    def pairs(self) -> Ints:
        return np.ascontiguousarray(np.transpose(np.triu_indices(len(self.counts), 1)))

    @cached_property
    def pair_weights(self) -> Floats:
        """Each unordered pair stands for both of its orders."""
        weights: Floats = 2 * self.priors[self.pairs].prod(axis=1)
        return weights

    @cached_property
    def gaps(self) -> Floats:
        gaps: Floats = self.means[self.pairs[:, 0]] - self.means[self.pairs[:, 1]]
        return gaps

    def shrunk(self, covariances: Floats) -> Floats:
        return (1 - self.shrinkage) * covariances + self.shrinkage * self.within


@dataclass(frozen=True)
class Formula:
    """Each matrix A yields ln det A and q = the sum of v' A^-1 v over its vectors v, plus trace(A^-1 T)."""

    matrices: Floats
    """Matrices x classes."""
    vectors: Floats
    """Matrices x vectors x columns."""
    traced: Floats | None = None
    """Each matrix's T, in the form of `matrices`."""
    link: Link = Link.SUM


class Gaussian(Criterion):
    ridge: Ridge = "auto"
    """Added to the diagonal of every covariance. `auto` is 1e-6 where the within-class covariance of all the features
    is singular, else 0."""

    @property
    def monotone(self) -> bool:
        return True

    @abstractmethod
    def formula(self, classes: Classes) -> Formula: ...

    @abstractmethod
    def work(self, classes: int) -> tuple[int, int, bool]:
        """How many matrices the formula has, how many vectors each, and whether it takes logarithms."""

    def cost(self, shape: Shape, size: float) -> Cost:
        matrices, vectors, logarithms = self.work(shape.classes)
        tabled = shape.columns <= max(256, shape.rows)
        gather = size * (matrices if tabled else shape.rows / 10 + 4 * shape.classes * (2 + matrices / 4))
        edit = (130 + gather + matrices * (10 + 5 * size + size**2 / 14 + vectors * (4 + size / 4))) * NANOSECOND
        fresh = edit * (1 + size / 2.5)
        table = 8 * matrices * shape.columns**2
        looping = 12 * (logarithms or shape.classes > 2)
        proof = (looping + matrices * (0.8 + 0.7 * vectors + 6 * logarithms + size / 7)) * NANOSECOND
        memory = 4 * shape.table_bytes + 8 * matrices * (3 * size**2 + 2 * vectors * shape.columns)
        return Cost(edit, fresh, 7e-6, memory + 3 * min(table, PROOF_BYTES), proof if table <= PROOF_BYTES else None)

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.gaussian.scorer import GaussianScorer

        return GaussianScorer(self, design)


class ClassGaussian(Gaussian):
    """A criterion that inverts single classes' or pairs' covariances."""

    shrinkage: Shrinkage = "auto"
    """How far each class's covariance is drawn towards the pooled one. `auto` is 0.5 where one that the criterion
    inverts is singular on all the features, or the data has text columns, else 0."""

    def pooled(self, classes: Classes) -> Ints:
        """The sets of classes, a row each, whose pooled covariance must be regular."""
        return np.arange(len(classes.counts))[:, None]
