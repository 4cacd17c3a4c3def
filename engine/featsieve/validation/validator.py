"""A job's validation: its outer folds, its search's own folds or its test set, and what they add to the result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.data.table import Table
from featsieve.evaluation.problem import SearchProblem
from featsieve.planning.estimates import trial_plan
from featsieve.planning.validation import shared_folds, validation_model
from featsieve.result import Result
from featsieve.searches.path.search import PathSearch
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.validation import separate_set
from featsieve.validation.estimates import HeldOutScores
from featsieve.validation.held_out import ALL_FEATURES, INCLUDED_ONLY, SIMPLE_RANKING, Choice, HeldOut, hold_out
from featsieve.validation.outer_folds import OuterFolds
from featsieve.validation.separate_set import SeparateSet
from featsieve.validation.summary import add_estimate
from featsieve.validation.trade_off import about_the_size


class Validator:
    """Hands each fold its training rows, scores what was chosen from them, and sums the folds up."""

    def __init__(self, spec: Spec, problem: SearchProblem, design: Design) -> None:
        self._spec = spec
        self._problem = problem
        self._design = design

    @cached_property
    def folds(self) -> OuterFolds:
        return OuterFolds.of(self._spec, self._problem.info, self._design.samples)

    @property
    def nested_folds(self) -> int:
        """In how many the selection is to be repeated. 0 too where the rows cannot be split."""
        return 0 if shared_folds(self._spec) else len(self.folds.splits)

    def training_design(self, fold: int) -> Design:
        return Design.of(self._design.table, self.folds.training_rows(self._design.samples, fold))

    def on_fold(self, fold: int, choice: Choice) -> Steps[HeldOut]:
        """`choice` was made from the fold's training rows, and its space is ranked by them."""
        split = self.folds.splits[fold]
        return hold_out(
            validation_model(self._spec),
            Design.of(self._design.table, self._design.samples, split[0]),
            split,
            self._as_planned(choice, choice.space.most_relevant(choice.space.count)),
            repeat=self.folds.repeats[fold],
            pooled=self.folds.pooled,
            alone=len(self.folds.splits) == 1,
        )

    def on_shared_fold(self, split: Split, choice: Choice) -> Steps[HeldOut]:
        """On one of the search's own folds."""
        train, test = split
        counted = test[np.isin(test, np.concatenate([tested for _, tested in self.folds.splits]))]
        if len(counted) < len(test):
            choice = replace(choice, known_scores={})
        relevance = choice.space.relevance_of(self._design.on_rows(train).relevance)
        choice = self._as_planned(choice, np.argsort(-relevance, kind="stable"))
        return hold_out(validation_model(self._spec), self._design, (train, counted), choice, pooled=self.folds.pooled)

    def scores_of(self, folds: Sequence[HeldOut]) -> HeldOutScores:
        return HeldOutScores(folds, validation_model(self._spec), self._design.target)

    def add_folds(self, result: Result, folds: Mapping[int, HeldOut], errors: Sequence[str]) -> None:
        """`errors` are of the folds that failed, which cost the caller those folds and never the subset."""
        result.add_findings(self.folds.findings)
        if folds or errors:
            self._add_estimate(result, self.scores_of(list(folds.values())), self.folds.question, errors)

    def add_test_set(self, result: Result, choice: Choice, test: Table) -> Steps[HeldOut | None]:
        rows = SeparateSet.of(self._design.table, test)
        result.add_findings(rows.findings)
        if not len(rows.split[1]):
            return None
        model = validation_model(self._spec)
        choice = self._as_planned(choice, choice.space.most_relevant(choice.space.count))
        held_out = yield from hold_out(model, rows.design, rows.split, choice, alone=True)
        self._add_estimate(result, HeldOutScores([held_out], model, rows.design.target), separate_set.QUESTION, ())
        if result.validation:
            result.validation.shared_rows = rows.shared_rows
        return held_out

    def _add_estimate(self, result: Result, scores: HeldOutScores, question: str, errors: Sequence[str]) -> None:
        add_estimate(result, scores, self._problem.info, question, errors)
        if result.validation is None:
            return
        [(result.validation.classifier, _)] = Counter(fold.model for fold in scores.folds).most_common(1)
        if isinstance(self._spec.search, PathSearch):
            result.add_findings(about_the_size(result, scores, self._problem))

    def _as_planned(self, choice: Choice, by_relevance: np.ndarray) -> Choice:
        """With the usual rivals beside it, and those sizes of its path that the plan can afford."""
        plan = trial_plan(self._spec, self._problem)
        space = choice.space
        rivals = {}
        if plan.simple_ranking:
            rivals[SIMPLE_RANKING] = space.features(space.fill(by_relevance, len(choice.units)))
        if plan.all_features:
            # A path ends with all the features, or with as many as a model can hold.
            has_path = isinstance(self._spec.search, PathSearch) and choice.path and len(choice.path[-1]) in plan.sizes
            rivals[ALL_FEATURES] = space.features(choice.path[-1] if has_path else tuple(range(space.count)))
        if space.included:
            rivals[INCLUDED_ONLY] = space.features(())
        path = [units for units in choice.path if len(units) in plan.sizes]
        return replace(choice, path=path, rivals={**rivals, **choice.rivals})
