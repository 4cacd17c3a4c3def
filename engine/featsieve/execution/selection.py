"""One selection on one set of rows: from a spec to the chosen subset."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from featsieve.criteria.base import Scorer
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.best_scorer import BestScorer
from featsieve.data.columns.design import Design
from featsieve.errors import SearchError
from featsieve.evaluation.archive import Archive, Entry
from featsieve.evaluation.evaluator import Evaluator
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.execution.choosing import by_information, within_one_standard_error, within_tolerance
from featsieve.execution.stage_runner import Run, StageRunner
from featsieve.execution.threaded import Threaded
from featsieve.planning.estimates import stages_of
from featsieve.planning.validation import validation_model
from featsieve.searches.base import Verdict
from featsieve.searches.given import Given
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves, Subset
from featsieve.validation.held_out import Choice


class Selection:
    """A search's runner and evaluator, and what is made of a run of theirs."""

    def __init__(self, spec: Spec, problem: SearchProblem, design: Design, scorer: Scorer) -> None:
        stages = stages_of(spec, problem)
        self.spec = spec
        self.design = design
        self.scorer = scorer
        self.problem = problem.ranked(design.relevance)
        self.space = self.problem.space
        self.top = len(spec.search.subsets) if isinstance(spec.search, Given) else spec.top
        self.evaluator = Evaluator(self.problem, ScoreJournal(self.problem, design, scorer), self.top, spec.seed)
        self.runner = StageRunner(stages, self.evaluator, self.top)

    def expected_seconds(self, run: Run) -> float:
        """What the search cost by the model, which unlike the clock is the same on every run."""
        effort = Effort.of([stage.effort for stage in self.runner.stages[: run.stage + 1]])
        evaluations = None if self.spec.search.chooses else max(run.tally.evaluations, 1)
        return effort.within(evaluations, self.problem.budget.seconds).seconds

    def _scored(self, subset: Subset, archive: Archive) -> Steps[Entry]:
        if known := next((entry for entry in archive.by_size if entry.units == subset), None):
            return known
        if not subset and not self.space.included:
            return self.evaluator.entries([()], np.array([self.scorer.empty_score()]))[0]
        scores = yield from self.evaluator.journal.unrecorded(Moves.listing([subset]))
        return self.evaluator.entries([subset], scores)[0]

    def filled_up(self, archive: Archive) -> Steps[Entry | None]:
        """A subset of an allowed size for a search that has met none, made from the nearest that it has met."""
        space = self.space
        nearest = min(archive.by_size, key=lambda entry: abs(entry.size - space.low), default=None)
        kept = nearest.units if nearest else ()
        preferred = space.most_relevant(space.count)
        preferred = preferred[np.argsort(~np.isin(preferred, kept), kind="stable")]
        size = min(max(len(kept), space.low), space.high)
        entry = yield from self._scored(space.fill(preferred, size), archive)
        return entry if entry.rounded > FAILED else None

    def as_listed(self, archive: Archive, run: Run) -> Archive:
        """A complete search answers for the sizes asked for, and no others."""
        if run.guarantee != "optimal" and not self.runner.stages[-1].search.complete:
            return archive
        return replace(archive, by_size=tuple(self._of_allowed_size(archive)))

    def _of_allowed_size(self, archive: Archive) -> list[Entry]:
        return [each for each in archive.by_size if self.space.low <= each.size <= self.space.high]

    def verdict(self, run: Run) -> Verdict | None:
        return self.runner.verdict(run) if self.spec.search.chooses else None

    def choose(self, run: Run, verdict: Verdict | None) -> Steps[tuple[Entry, Archive]]:
        """Of a run that has ended: its answer, and all that it lists."""
        archive = run.tally.archive
        picked = None
        if verdict and (self.spec.choose == "search" or not archive.top):
            picked = yield from self._scored(verdict.units, archive)
        elif not archive.top and run.guarantee == "truncated":
            picked = yield from self.filled_up(archive)
        if picked and picked.rounded > FAILED:
            if picked.features:
                archive = archive.joined([picked], [picked], self.top)
            return picked, self.as_listed(archive, run)
        if not archive.top:
            raise SearchError(f"No subset of the size asked for could be scored: {self.scorer.failure}.")
        return (yield from self._by_rule(archive)), self.as_listed(archive, run)

    def _by_rule(self, archive: Archive) -> Steps[Entry]:
        """The subset of highest J, or the smaller one that the spec's `choose` or `tolerance` prefers."""
        best = archive.top[0]
        allowed = self._of_allowed_size(archive) or [best]
        columns_of = self.evaluator.journal.columns
        match self.spec.choose:
            case "one_standard_error":
                by_fold = yield from self.scorer.fold_scores(columns_of(best.units))
                return within_one_standard_error(allowed, best, by_fold)
            case "bic" | "aic" as rule:
                widths = [len(columns_of(each.units)) for each in allowed]
                return by_information(rule, allowed, widths, self.problem.shape)
        return best if self.spec.tolerance is None else within_tolerance(allowed, best, self.spec.tolerance)

    def model_for(self, units: Subset) -> Steps[CrossValidated | None]:
        """The model that this subset's J is true for. None where the criterion has no model."""
        scorer = self.scorer.own if isinstance(self.scorer, Threaded) else self.scorer
        if isinstance(scorer, BestScorer):
            return (yield from scorer.winner(self.evaluator.journal.columns(units)))
        criterion = self.spec.criterion
        return criterion if isinstance(criterion, CrossValidated) else None

    def choice(
        self,
        units: Subset,
        run: Run,
        verdict: Verdict | None,
        known_scores: Mapping[Subset, float] | None = None,
        model: CrossValidated | None = None,
    ) -> Steps[Choice]:
        """What validation is to score. Without a `model`, the subset gets the one that these rows choose."""
        space = self.space
        path = verdict.path if verdict else tuple(entry.units for entry in run.tally.archive.by_size)
        scores = {space.features(subset): score for subset, score in (known_scores or {}).items()}
        if validation_model(self.spec) is not self.spec.criterion:
            return Choice(space, units, path)
        models = verdict.models if verdict else {}
        model = model or models.get(units) or (yield from self.model_for(units))
        own_models = {space.features(subset): own for subset, own in models.items() if subset != units}
        return Choice(space, units, path, model, own_models=own_models, known_scores=scores)
