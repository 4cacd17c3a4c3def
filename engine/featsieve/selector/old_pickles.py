"""Lets `pickle` and `joblib` open the selectors that releases 0.1.0 and 0.2.0 saved.

Those named every class of the spec and the result by the module that then held it. The selector's own class comes
first in such a pickle, so asking for it by an old path is the moment to supply the names that no longer exist. Each
stands for a bare holder of fields, which `saving.restored` then reads. These lists are of what was released, and so
never change.
"""

import sys
from importlib import import_module
from types import ModuleType

from pydantic import BaseModel

from featsieve.selector.selector import SubsetSelector

_IN_BOTH = {
    "featsieve.constraints": "Budget FeatureCosts SizeRange",
    "featsieve.criteria.gaussian.bhattacharyya": "Bhattacharyya JeffriesMatusita",
    "featsieve.criteria.gaussian.divergence": "Divergence",
    "featsieve.criteria.gaussian.mahalanobis": "Mahalanobis",
    "featsieve.criteria.gaussian.scatter": "Scatter",
    "featsieve.result": "Contribution Errors FeatureTest FoldResult Improvement Result ScoredSubset SizeScore StandIn "
    "ValidationResult",
    "featsieve.searches.auto": "Auto",
    "featsieve.searches.given": "Given",
    "featsieve.spec": "Spec Validation",
}
_IN_0_1_0 = {
    "featsieve.criteria.classifiers.knn": "Knn",
    "featsieve.criteria.classifiers.lda": "Lda",
    "featsieve.criteria.classifiers.logistic": "Logistic",
    "featsieve.criteria.classifiers.naive_bayes": "NaiveBayes",
    "featsieve.criteria.classifiers.qda": "Qda",
    "featsieve.criteria.classifiers.svm": "Svm",
    "featsieve.criteria.classifiers.trees": "GradientBoosting RandomForest Tree",
    "featsieve.criteria.sample_distance": "SampleDistance",
    "featsieve.data.folds": "CrossValidation",
    "featsieve.searches.annealing": "SimulatedAnnealing",
    "featsieve.searches.ant_colony": "AntColony",
    "featsieve.searches.branch_and_bound": "BranchAndBound",
    "featsieve.searches.exhaustive": "Exhaustive",
    "featsieve.searches.floating": "Sbfs Sffs",
    "featsieve.searches.genetic": "Genetic",
    "featsieve.searches.immune": "Immune",
    "featsieve.searches.individual": "Individual",
    "featsieve.searches.particle_swarm": "ParticleSwarm",
    "featsieve.searches.pta": "Pta",
    "featsieve.searches.random_subsets": "Random",
    "featsieve.searches.sequential": "Sbs Sfs",
}
_IN_0_2_0 = {
    "featsieve.criteria.distance.sample_distance": "SampleDistance",
    "featsieve.criteria.gaussian.least_squares": "LeastSquares",
    "featsieve.criteria.models.knn": "Knn",
    "featsieve.criteria.models.lda": "Lda",
    "featsieve.criteria.models.lightgbm": "Lightgbm",
    "featsieve.criteria.models.linear": "Linear",
    "featsieve.criteria.models.logistic": "Logistic",
    "featsieve.criteria.models.naive_bayes": "NaiveBayes",
    "featsieve.criteria.models.qda": "Qda",
    "featsieve.criteria.models.svm": "Svm",
    "featsieve.criteria.models.trees": "GradientBoosting RandomForest Tree",
    "featsieve.data.rows.folds": "CrossValidation",
    "featsieve.data.table": "ClassCount Feature IgnoredColumn Source TableInfo",
    "featsieve.searches.complete.branch_and_bound": "BranchAndBound",
    "featsieve.searches.complete.exhaustive": "Exhaustive",
    "featsieve.searches.ranking.boruta": "Boruta",
    "featsieve.searches.ranking.mutual_information": "MutualInformation",
    "featsieve.searches.ranking.recursive_elimination": "RecursiveElimination",
    "featsieve.searches.robust.search": "Robust",
    "featsieve.searches.sequential.floating": "Sbfs Sffs",
    "featsieve.searches.sequential.greedy": "Sbs Sfs",
    "featsieve.searches.sequential.individual": "Individual",
    "featsieve.searches.sequential.pta": "Pta",
    "featsieve.searches.stochastic.annealing": "SimulatedAnnealing",
    "featsieve.searches.stochastic.ant_colony": "AntColony",
    "featsieve.searches.stochastic.genetic": "Genetic",
    "featsieve.searches.stochastic.immune": "Immune",
    "featsieve.searches.stochastic.particle_swarm": "ParticleSwarm",
    "featsieve.searches.stochastic.random_subsets": "Random",
    "featsieve_service.selector.estimator": "CallerEstimator",
    "featsieve_service.selector.request": "DescribedSpec",
    "featsieve_service.selector.splits": "CallerSplits",
}
_SELECTOR_IN_0_2_0 = "featsieve_service.selector.selector"


class _OldModel(BaseModel):
    """Holds whatever fields a pickle gives it."""


def supply_names_of_0_1_0() -> None:
    _supply(_IN_BOTH | _IN_0_1_0)


def supply_names_of_0_2_0() -> None:
    _supply(_IN_BOTH | _IN_0_2_0)
    vars(_module(_SELECTOR_IN_0_2_0))["SubsetSelector"] = SubsetSelector


def _supply(names: dict[str, str]) -> None:
    for path, classes in names.items():
        for name in classes.split():
            vars(_module(path)).setdefault(name, _OldModel)


def _module(path: str) -> ModuleType:
    try:
        return import_module(path)
    except ModuleNotFoundError:
        return sys.modules.setdefault(path, ModuleType(path))
