"""The result of a selection that has ended: its subset, the evidence for it and what a reader should know."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.survival.hazard_ratios import hazard_ratios
from featsieve.evaluation.archive import Entry
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.window import scorer_of
from featsieve.execution.contributions import Explanation, explain
from featsieve.execution.progress import FILLED_UP, scored_subset
from featsieve.execution.selection import Selection
from featsieve.execution.stage_runner import Run
from featsieve.findings import Finding
from featsieve.planning.estimates import all_features_seconds
from featsieve.planning.space_builder import included_cost
from featsieve.result import Contribution, Improvement, Result, ScoredSubset
from featsieve.searches.base import Verdict
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves

_LEAST_RANKED = 100
_RANKED_A_CHOSEN = 3
"""The ranking lists this many features, or this many for each chosen one."""


class Answer(NamedTuple):
    result: Result
    chosen: Entry
    model: CrossValidated | None


def answer_of(selection: Selection, run: Run, verdict: Verdict | None) -> Steps[Answer]:
    spec = selection.spec
    info = selection.problem.info
    seconds = selection.expected_seconds(run)
    chosen, archive = yield from selection.choose(run, verdict)
    model = yield from selection.model_for(chosen.units)
    explanation = yield from _explanation(selection, chosen, model, seconds)
    fixed_cost = included_cost(spec, info) if spec.feature_costs else None

    def described(entry: Entry) -> ScoredSubset:
        if fixed_cost is None:
            return scored_subset(entry, info)
        return scored_subset(entry, info, fixed_cost + float(selection.space.costs[list(entry.units)].sum()))

    findings = [
        *_about_the_table(selection),
        *(model or spec.criterion).findings(info, selection.design.samples),
        *_about_the_search(selection, run, verdict),
        *_about_smaller_subsets(selection, run, chosen, explanation.contributions),
    ]
    result = Result(
        **dict(described(chosen)),
        findings=findings,
        ranking=_ranking(selection, chosen, verdict),
        model=model.model_dump(mode="json") if model else None,
        target_scale=spec.target_scale,
        all_features_score=(yield from _all_features_score(selection, seconds)),
        guarantee=run.guarantee or "truncated",
        evaluations=run.tally.evaluations,
        seconds=run.seconds,
        searches=[stage.search.name for stage in selection.runner.stages[: run.stage + 1]],
        regularisation=selection.scorer.regularisation,
        by_size=[described(entry) for entry in archive.by_size],
        top=[described(entry) for entry in archive.top],
        history=[Improvement(**milestone._asdict()) for milestone in archive.history],
        contributions=explanation.contributions,
        contributions_by=explanation.method,
        tests=list(verdict.tests) if verdict else [],
        hazard_ratios=(yield from hazard_ratios(selection.design, chosen.features)),
        compiled=spec.criterion.compiled,
    )
    return Answer(result, chosen, model)


def _ranking(selection: Selection, chosen: Entry, verdict: Verdict | None) -> list[str]:
    """The included units, then the chosen ones, then the rest."""
    space = selection.space
    if verdict is None or not verdict.ranking:
        return []
    members = set(chosen.units)
    free = sorted(verdict.ranking, key=lambda unit: unit not in members)
    free = free[: max(_LEAST_RANKED, _RANKED_A_CHOSEN * chosen.size)]
    return [*space.names[space.count :], *(space.names[unit] for unit in free)]


def _explanation(
    selection: Selection, chosen: Entry, model: CrossValidated | None, search_seconds: float
) -> Steps[Explanation]:
    """Through a journal of the answer's own model in which no unit is included, so that any can be left out."""
    space = selection.space
    problem = selection.problem
    scorer = selection.scorer
    units = (*chosen.units, *range(space.count, len(space.members)))
    if model and model is not problem.criterion:
        problem = replace(problem, criterion=model, shape=replace(problem.shape, few_subsets=True))
        scorer = scorer_of(model, selection.design, problem.shape)
    if space.included:
        # Swapping out an included feature frees nothing, since `allowance` leaves its cost aside.
        costs, relevance = (np.pad(each, (0, space.included)) for each in (space.costs, space.relevance))
        problem = replace(problem, space=replace(space, count=len(space.members), costs=costs, relevance=relevance))
    journal = selection.evaluator.journal
    if problem is not selection.problem:
        journal = ScoreJournal(problem, selection.design, scorer)
    return explain(chosen._replace(units=units, size=len(units)), problem, journal, search_seconds)


def _all_features_score(selection: Selection, search_seconds: float) -> Steps[float | None]:
    if not all_features_seconds(selection.spec, selection.problem, search_seconds):
        return None
    columns, _ = selection.evaluator.journal.unit_columns
    [score] = yield from selection.scorer.score_in_steps(Moves.listing([np.sort(columns)]))
    return float(score) if np.isfinite(score) else None


def _about_the_table(selection: Selection) -> list[Finding]:
    """Less what is said of the columns that the job leaves out, and of a scale that it does not use."""
    info = selection.problem.info
    if not info.findings:
        return []
    used = {feature for members in selection.space.members for feature in members}
    excluded = [index for index, each in enumerate(info.features) if index not in used and not each.constant]
    findings = info.findings_without(excluded)
    if selection.spec.target_scale == "log":
        return findings
    return [finding for finding in findings if finding.code != "target_scale"]


def _about_the_search(selection: Selection, run: Run, verdict: Verdict | None) -> list[Finding]:
    findings = list(verdict.findings) if verdict else []
    if verdict is None and not run.tally.archive.top:
        findings.append(Finding(code="cut_short", message=FILLED_UP))
    elif selection.runner.stages[run.stage].is_cut_short:
        message = (
            f"The effort allowed only {run.tally.evaluations:,} subsets, which is too few to look around. Give a "
            "larger `budget`, or use recursive_elimination."
        )
        findings.append(Finding(code="cut_short", message=message))
    if run.tally.failures:
        message = (
            f"{run.tally.failures:,} subsets could not be scored, and were passed over: {selection.scorer.failure}."
        )
        findings.append(Finding(code="failed_subsets", message=message))
    return findings


def _about_smaller_subsets(
    selection: Selection, run: Run, chosen: Entry, contributions: list[Contribution]
) -> list[Finding]:
    if selection.spec.choose == "search":
        return []
    smaller = [each for each in run.tally.archive.by_size if each.size < chosen.size and each.rounded >= chosen.rounded]
    idle = [each.feature for each in contributions if each.loss is not None and each.loss <= 0]
    if smaller:
        evidence = f"one of size {smaller[0].size + selection.space.included} has J = {smaller[0].score:.6g}"
    elif idle:
        evidence = f"J is no lower without {idle[0]!r}"
    else:
        return []
    return [Finding(code="smaller_subset", message=f"A smaller subset scores as well: {evidence}.")]
