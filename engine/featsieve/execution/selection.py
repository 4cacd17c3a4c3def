"""One selection on one set of rows: from a spec to the chosen subset and the evidence for it."""

from dataclasses import replace

import numpy as np

from featsieve.criteria.base import Scorer
from featsieve.criteria.survival.hazard_ratios import hazard_ratios
from featsieve.data.columns.design import Design
from featsieve.errors import SearchError
from featsieve.evaluation.archive import Archive, Entry
from featsieve.evaluation.evaluator import Evaluator
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.evaluation.ties import FAILED
from featsieve.execution.choosing import by_information, within_one_standard_error
from featsieve.execution.contributions import explain
from featsieve.execution.progress import FILLED_UP, scored_subset
from featsieve.execution.stage_runner import Run, StageRunner
from featsieve.findings import Finding
from featsieve.planning.estimates import all_features_seconds, stages_of
from featsieve.result import Contribution, Improvement, Result
from featsieve.searches.base import Verdict
from featsieve.searches.given import Given
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves, Subset


class Selection:
    def __init__(self, spec: Spec, problem: SearchProblem, design: Design, scorer: Scorer) -> None:
        self._spec, self._design, self._scorer = spec, design, scorer
        stages = stages_of(spec, problem)
        self._problem = problem.ranked(design.relevance)
        self.space = self._problem.space
        self.top = len(spec.search.subsets) if isinstance(spec.search, Given) else spec.top
        self.evaluator = Evaluator(self._problem, ScoreJournal(self._problem, design, scorer), self.top, spec.seed)
        self.runner = StageRunner(stages, self.evaluator, self.top)

    def expected_seconds(self, run: Run) -> float:
        """What the search cost by the model, which unlike the clock is the same on every run."""
        effort = Effort.of([stage.effort for stage in self.runner.stages[: run.stage + 1]])
        evaluations = None if self._spec.search.chooses else max(run.tally.evaluations, 1)
        return effort.within(evaluations, self._problem.budget.seconds).seconds

    def _scored(self, subset: Subset) -> Steps[Entry]:
        if not subset and not self.space.included:
            return self.evaluator.entries([()], np.array([self._scorer.empty_score()]))[0]
        scores = yield from self.evaluator.journal.unrecorded(Moves.listing([subset]))
        return self.evaluator.entries([subset], scores)[0]

    def filled_up(self, archive: Archive) -> Steps[Entry | None]:
        """A subset of an allowed size for a search that has met none, made from the nearest that it has met."""
        space = self.space
        nearest = min(archive.by_size, key=lambda entry: abs(entry.size - space.low), default=None)
        preferred = space.most_relevant(space.count)
        preferred = preferred[np.argsort(~np.isin(preferred, nearest.units if nearest else ()), kind="stable")]
        size = min(max(nearest.size if nearest else 0, space.low), space.high)
        entry = yield from self._scored(space.fill(preferred, size))
        return entry if entry.rounded > FAILED else None

    def as_listed(self, archive: Archive, run: Run) -> Archive:
        """A complete search answers for the sizes asked for, and no others."""
        space = self.space
        if run.guarantee != "optimal" and not self.runner.stages[-1].search.complete:
            return archive
        return replace(archive, by_size=tuple(each for each in archive.by_size if space.low <= each.size <= space.high))

    def verdict(self, run: Run) -> Verdict | None:
        return self.runner.verdict(run) if self._spec.search.chooses else None

    def choose(self, run: Run, verdict: Verdict | None) -> Steps[tuple[Entry, Archive]]:
        """Of a run that has ended: its answer, and all that it lists."""
        archive, rule = run.tally.archive, self._spec.choose
        picked = None
        if verdict and (rule == "search" or not archive.top):
            picked = yield from self._scored(verdict.units)
        elif not archive.top and run.guarantee == "truncated":
            picked = yield from self.filled_up(archive)
        if picked and picked.rounded > FAILED:
            return picked, self.as_listed(
                archive.joined([picked], [picked], self.top) if picked.features else archive, run
            )
        if not archive.top:
            raise SearchError(f"No subset of the size asked for could be scored: {self._scorer.failure}.")
        best, journal = archive.top[0], self.evaluator.journal
        allowed = [each for each in archive.by_size if self.space.low <= each.size <= self.space.high] or [best]
        if rule == "one_standard_error":
            best = within_one_standard_error(
                allowed, best, (yield from self._scorer.fold_scores(journal.columns(best.units)))
            )
        elif rule in ("bic", "aic"):
            best = by_information(
                rule, allowed, [len(journal.columns(each.units)) for each in allowed], self._problem.shape
            )
        return best, self.as_listed(archive, run)

    def result(self, run: Run) -> Steps[tuple[Result, Entry]]:
        """Of a run that has ended."""
        verdict, info, seconds = self.verdict(run), self._problem.info, self.expected_seconds(run)
        chosen, archive = yield from self.choose(run, verdict)
        contributions = yield from self._contributions(chosen, seconds)
        notes = [*verdict.notes] if verdict else [] if run.tally.archive.top else [FILLED_UP]
        result = Result(
            **dict(scored_subset(chosen, info)),
            all_features_score=(yield from self._all_features_score(seconds)),
            guarantee=run.guarantee or "truncated",
            evaluations=run.tally.evaluations,
            seconds=run.seconds,
            searches=[stage.search.name for stage in self.runner.stages[: run.stage + 1]],
            regularisation=self._scorer.regularisation,
            by_size=[scored_subset(entry, info) for entry in archive.by_size],
            top=[scored_subset(entry, info) for entry in archive.top],
            history=[Improvement(**milestone._asdict()) for milestone in archive.history],
            contributions=contributions,
            tests=list(verdict.tests) if verdict else [],
            target_scale=self._spec.target_scale,
            compiled=self._spec.criterion.compiled,
            findings=[
                *self._table_findings(),
                *self._spec.criterion.findings(info, self._design.samples),
                *(verdict.findings if verdict else ()),
                *self._failures(run),
            ],
            hazard_ratios=(yield from hazard_ratios(self._design, chosen.features)),
            warnings=[
                *notes,
                *self._search_warnings(run, chosen, contributions),
            ],
        )
        return result, chosen

    def _contributions(self, chosen: Entry, search_seconds: float) -> Steps[list[Contribution]]:
        """Through a journal in which no unit is included, so that any can be left out."""
        space, problem, journal = self.space, self._problem, self.evaluator.journal
        units = (*chosen.units, *range(space.count, len(space.members)))
        if space.included:
            # Swapping out an included feature frees nothing, since `allowance` leaves its cost aside.
            costs, relevance = (np.pad(each, (0, space.included)) for each in (space.costs, space.relevance))
            problem = replace(problem, space=replace(space, count=len(space.members), costs=costs, relevance=relevance))
            journal = ScoreJournal(problem, self._design, self._scorer)
        return explain(chosen._replace(units=units, size=len(units)), problem, journal, search_seconds)

    def _all_features_score(self, search_seconds: float) -> Steps[float | None]:
        if not all_features_seconds(self._problem, search_seconds):
            return None
        [score] = yield from self._scorer.score_in_steps(
            Moves.listing([self._spec.criterion.usable_columns(self._design)])
        )
        return float(score) if np.isfinite(score) else None

    def _table_findings(self) -> list[Finding]:
        info = self._problem.info
        used = {feature for members in self.space.members for feature in members}
        excluded = [index for index, each in enumerate(info.features) if index not in used and not each.constant]
        findings = info.findings_without(excluded)
        if self._spec.target_scale == "log":
            return findings
        return [finding for finding in findings if finding.code != "target_scale"]

    def _failures(self, run: Run) -> list[Finding]:
        if not run.tally.failures:
            return []
        message = f"{run.tally.failures:,} subsets could not be scored, and were passed over: {self._scorer.failure}."
        return [Finding(code="failed_subsets", message=message)]

    def _search_warnings(self, run: Run, chosen: Entry, contributions: list[Contribution]) -> list[str]:
        warnings = []
        if self._spec.choose == "search":
            return warnings
        by_size = run.tally.archive.by_size
        smaller = [each for each in by_size if each.size < chosen.size and each.rounded >= chosen.rounded]
        idle = [each.feature for each in contributions if each.loss is not None and each.loss <= 0]
        if smaller:
            size, score = smaller[0].size + self.space.included, smaller[0].score
            warnings.append(f"A smaller subset scores as well: one of size {size} has J = {score:.6g}.")
        elif idle:
            warnings.append(f"A smaller subset scores as well: J is no lower without {idle[0]!r}.")
        return warnings
