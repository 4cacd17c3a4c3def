"""Merges what a job's tasks report into one progress, or into a cancelled job's result. Loads no kernel."""

from collections import defaultdict
from dataclasses import dataclass

from pydantic import TypeAdapter

from featsieve.data.table import TableInfo
from featsieve.evaluation.archive import Archive, Entry
from featsieve.findings import Finding
from featsieve.result import Improvement, Progress, Result, ScoredSubset
from featsieve.types import Json

FILLED_UP = (
    "The search had not yet reached a subset of an allowed size, so this one was filled up with the features of "
    "highest F statistic."
)
_NEARLY_DONE = 0.99
"""The most that a selection reports until it has ended."""


@dataclass(frozen=True)
class Report:
    """One task's progress. A selection's own task and its shards add up."""

    selection: int | None
    """None for the job's own search on all the rows. Every other selection has a number."""
    weight: float
    """The selection's share of the job."""
    ended: bool
    """Whether the whole selection has."""
    stages_done: float = 0.0
    evaluations_done: float = 0.0
    seconds_done: float = 0.0
    evaluations: int = 0
    seconds: float = 0.0
    top: int = 1
    archive: Archive | None = None
    """Only for the search on all rows."""
    chosen: Entry | None = None
    """That search's answer, once it has ended. Until then, a subset filled up from a ranking, if it has no other."""


REPORTS = TypeAdapter(list[Report])


def scored_subset(entry: Entry, info: TableInfo, cost: float | None = None) -> ScoredSubset:
    names = [info.features[feature].name for feature in entry.features]
    return ScoredSubset(features=names, indices=list(entry.features), score=entry.score, cost=cost)


def merge(reports: list[Json], info: TableInfo) -> Progress:
    selections: dict[int | None, list[Report]] = defaultdict(list)
    for report in REPORTS.validate_python(reports):
        selections[report.selection].append(report)
    fraction = 0.0
    for parts in selections.values():
        stages = sum(part.stages_done for part in parts)
        evaluations = sum(part.evaluations_done for part in parts)
        seconds = sum(part.seconds_done for part in parts)
        ended = any(part.ended for part in parts)
        done = 1.0 if ended else min(max(stages, evaluations, seconds), _NEARLY_DONE)
        fraction += done * max(part.weight for part in parts)
    best = _best(selections[None])
    return Progress(
        fraction=min(fraction, 1.0),
        evaluations=sum(report.evaluations for report in selections[None]),
        best=scored_subset(best, info) if best else None,
    )


def _best(reports: list[Report]) -> Entry | None:
    scored = (report.archive.top[0] for report in reports if report.archive and report.archive.top)
    made = next((report for report in reports if report.chosen), None)
    if made and made.ended:
        return made.chosen
    return min(scored, default=made.chosen if made else None)


def result_so_far(reports: list[Json], info: TableInfo) -> Result | None:
    """For a job that was cancelled. None if it had scored nothing."""
    searches = [report for report in REPORTS.validate_python(reports) if report.archive]
    archives = [report.archive for report in searches if report.archive]
    best = _best(searches)
    if best is None:
        return None
    top = [entry for each in archives for entry in each.top]
    by_size = [entry for each in archives for entry in each.by_size]
    milestones = (milestone for each in archives for milestone in each.history)
    archive = Archive().joined(top or [best], by_size, searches[0].top).with_milestones(milestones)
    if any(report.ended for report in searches):
        note = "The job was cancelled after its search had ended, so this is its subset, without the validation."
    elif top:
        note = "The job was cancelled, so this is the best subset that it had found."
    else:
        note = f"The job was cancelled. {FILLED_UP}"
    return Result(
        **dict(scored_subset(best, info)),
        guarantee="truncated",
        evaluations=sum(report.evaluations for report in searches),
        seconds=sum(report.seconds for report in searches),
        by_size=[scored_subset(entry, info) for entry in archive.by_size],
        top=[scored_subset(entry, info) for entry in archive.top],
        history=[Improvement(**milestone._asdict()) for milestone in archive.history],
        findings=[*info.findings, Finding(code="cut_short", message=note)],
    )
