"""Refits one of scikit-learn's estimators for each subset, doing only once what does not depend on the subset."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier

from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.subsets.moves import Moves
from featsieve.types import Floats


class EstimatorModel(FoldModel):
    def __init__(self, estimator: Any, fold: Fold) -> None:
        # Trees compute in single precision; converting once spares every fit the copy.
        self._train, self._test = (values.astype(np.float32) for values in fold.scaled())
        self._labels, self._estimator = fold.labels, estimator

    def decide(self, moves: Moves, decisions: Floats) -> None:
        with config_context(skip_parameter_validation=True):
            for decision, row in zip(decisions, moves.afresh().edits, strict=True):
                train, test = self._train[row[row >= 0]].T, np.ascontiguousarray(self._test[row[row >= 0]].T)
                finite = np.isfinite(train).all() and np.isfinite(test).all()
                decision[:] = self._probabilities(train, test).T if finite else np.nan

    def _probabilities(self, train: Floats, test: Floats) -> Any:
        return self._estimator.fit(train, self._labels).predict_proba(test)


class ForestModel(EstimatorModel):
    """A forest's seeds and bootstrap samples follow from the rows alone, so only its trees are grown anew."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        rows = len(fold.labels)
        forest = estimator.fit(np.zeros((rows, 1)), fold.labels)
        self._tree, self._random = forest.estimators_[0], np.random.RandomState()
        self._states = [np.random.RandomState(tree.random_state).get_state() for tree in forest.estimators_]
        self._samples = [np.bincount(drawn, minlength=rows).astype(np.float32) for drawn in forest.estimators_samples_]
        self._tree.set_params(random_state=self._random)

    def _probabilities(self, train: Floats, test: Floats) -> Any:
        votes = 0.0
        for state, sample in zip(self._states, self._samples, strict=True):
            self._random.set_state(state)
            self._tree.fit(train, self._labels, sample_weight=sample, check_input=False)
            votes = votes + self._tree.predict_proba(test, check_input=False)
        return votes / len(self._states)


def model_of(estimator: Any, fold: Fold) -> FoldModel:
    return (ForestModel if isinstance(estimator, RandomForestClassifier) else EstimatorModel)(estimator, fold)
