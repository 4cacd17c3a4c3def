"""Merges what a job's tasks report into one progress, or into a cancelled job's result. Loads no kernel."""

from collections import defaultdict
from dataclasses import dataclass

from pydantic import TypeAdapter

from featsieve.data.table import TableInfo
from featsieve.evaluation.archive import Archive, Entry
from featsieve.result import Improvement, Progress, Result, ScoredSubset
from featsieve.types import Json


@dataclass(frozen=True)
class Report:
    """One task's progress. A selection's own task and its shards add up."""

    selection: int | None
    """The validation fold, or None for the search on all rows."""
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


REPORTS = TypeAdapter(list[Report])


def scored_subset(entry: Entry, info: TableInfo) -> ScoredSubset:
    names = [info.features[feature].name for feature in entry.features]
    return ScoredSubset(features=names, indices=list(entry.features), score=entry.score)


def merge(reports: list[Json], info: TableInfo) -> Progress:
    selections: dict[int | None, list[Report]] = defaultdict(list)
    for report in REPORTS.validate_python(reports):
        selections[report.selection].append(report)
    fraction = 0.0
    for parts in selections.values():
        stages, evaluations = sum(part.stages_done for part in parts), sum(part.evaluations_done for part in parts)
        ended = any(part.ended for part in parts)
        done = 1.0 if ended else min(max(stages, evaluations, *(part.seconds_done for part in parts)), 0.99)
        fraction += done * max(part.weight for part in parts)
    best = min(
        (report.archive.top[0] for report in selections[None] if report.archive and report.archive.top), default=None
    )
    return Progress(
        fraction=min(fraction, 1.0),
        evaluations=sum(report.evaluations for report in selections[None]),
        best=scored_subset(best, info) if best else None,
    )


def result_so_far(reports: list[Json], info: TableInfo) -> Result | None:
    searches = [report for report in REPORTS.validate_python(reports) if report.archive]
    archives = [report.archive for report in searches if report.archive]
    top, by_size = [entry for each in archives for entry in each.top], (e for each in archives for e in each.by_size)
    if not top:
        return None
    archive = (
        Archive().joined(top, by_size, searches[0].top).with_milestones(r for each in archives for r in each.history)
    )
    return Result(
        **dict(scored_subset(archive.top[0], info)),
        guarantee="truncated",
        evaluations=sum(report.evaluations for report in searches),
        seconds=max(report.seconds for report in searches),
        by_size=[scored_subset(entry, info) for entry in archive.by_size],
        top=[scored_subset(entry, info) for entry in archive.top],
        history=[Improvement(**milestone._asdict()) for milestone in archive.history],
        warnings=[*info.warnings, "The job was cancelled, so this is the best subset that it had found."],
    )
