"""A batch's jobs side by side: one row for the jobs that differ only in their seed."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, pstdev
from typing import Any, NamedTuple

from featsieve.evaluation.ties import tied
from featsieve.report.wording import ABSENT, duration, meaning_of_j, measure, number
from featsieve.types import Json
from featsieve.wire.models import Job, JobState

SCALE_FIELDS = ("dataset", "criterion")
"""J means the same only where these agree."""
_PROBLEM_FIELDS = (*SCALE_FIELDS, "size", "include", "exclude", "feature_groups", "feature_costs")
_FIELDS = (*_PROBLEM_FIELDS, "search", "choose", "budget", "validation", "top")
_MOST_NAMED = 40

LEGEND = (
    "J(S) is scored on the rows that chose the subset, so it compares searches. Only the held-out score estimates "
    "future performance. The gap is to the best J of any job with the same data, criterion and constraints. Over "
    "several seeds each figure is the mean, ± is the standard deviation, and the best is the row of highest mean J."
)


class Found(NamedTuple):
    """The little of a result that a comparison needs, since a batch may have thousands."""

    score: float
    size: int
    evaluations: int
    seconds: float
    guarantee: str
    held_out: float | None
    features: list[str]
    """The first of them."""


class Entrant(NamedTuple):
    id: str
    state: JobState
    seed: int
    settings: Json
    meaning: str
    held_out_measure: str | None
    found: Found | None
    error: str | None

    @staticmethod
    def of(job: Job) -> "Entrant":
        result, found = job.result, None
        held = result.validation if result else None
        if result:
            score = held.score if held else None
            size, named = len(result.features), result.features[:_MOST_NAMED]
            found = Found(result.score, size, result.evaluations, result.seconds, result.guarantee, score, named)
        return Entrant(
            job.id,
            job.state,
            job.spec.seed,
            job.spec.model_dump(mode="json", include=set(_FIELDS)),
            meaning_of_j(job.spec.criterion),
            f"{held.classifier}, {measure(held.scoring)}" if held else None,
            found,
            job.error.detail if job.error else None,
        )


@dataclass
class Row:
    labels: dict[str, str]
    """Its value of each field that varies in the batch."""
    scale: str
    problem: str
    jobs: list[Entrant] = field(default_factory=list)
    gap: float | None = None
    """None where it has no result or no rival."""
    leads: bool = False
    """Whether it has rivals, and none of them a higher mean J."""
    best_scores: set[float] = field(default_factory=set)
    """Those of its scores that no rival, and no other seed, has beaten."""

    @property
    def best_job(self) -> Entrant | None:
        """The seed that reached the highest J."""
        return max((job for job in self.jobs if job.found), key=_score, default=None)

    def by_subset(self) -> list[list[Entrant]]:
        """The jobs that chose the same features together, from the highest J down."""
        alike = defaultdict(list)
        for job in sorted(self.jobs, key=_score, reverse=True):
            alike[(job.found.score, job.found.size, *job.found.features) if job.found else job.state].append(job)
        return list(alike.values())

    @property
    def found(self) -> list[Found]:
        return [job.found for job in self.jobs if job.found]

    @property
    def scores(self) -> list[float]:
        return [each.score for each in self.found]

    def figures(self) -> dict[str, str]:
        found = self.found
        held = [each.held_out for each in found if each.held_out is not None]
        ends = Counter(
            job.found.guarantee if job.found and job.state == "succeeded" else job.state for job in self.jobs
        )
        return {
            "J(S)": _spread(self.scores),
            "Gap": "best" if self.gap == 0 else f"best, {number(self.gap)}" if self.leads else number(self.gap),
            "Held-out": _spread(held),
            "Features": f"{round(fmean(each.size for each in found), 1):g}" if found else ABSENT,
            "Evaluations": f"{fmean(each.evaluations for each in found):,.0f}" if found else ABSENT,
            "Time": duration(fmean(each.seconds for each in found) if found else None),
            "Outcome": ", ".join(end if len(self.jobs) == 1 else f"{count} {end}" for end, count in ends.items()),
        }


@dataclass(frozen=True)
class Comparison:
    varied: list[str]
    rows: list[Row]
    """Those of one problem are together, best first."""

    def table(self) -> tuple[list[str], list[dict[str, str]]]:
        """The headings of the figures that some row has, and each row's figures."""
        figures = [row.figures() for row in self.rows]
        headings = list(figures[0]) if figures else []
        return [name for name in headings if any(each[name] != ABSENT for each in figures)], figures

    def by_scale(self) -> list[list[Row]]:
        """The rows that have results, in sets whose J can share an axis."""
        scales = defaultdict(list)
        for row in self.rows:
            if row.found:
                scales[row.scale].append(row)
        return list(scales.values())

    def legend(self) -> str:
        measures = sorted({job.held_out_measure for row in self.rows for job in row.jobs if job.held_out_measure})
        return LEGEND + (f" Held-out rows were scored by {'; '.join(measures)}." if measures else "")


def compare(jobs: Sequence[Entrant], dataset_names: Mapping[str, str]) -> Comparison:
    labels = {name: _labels(job.settings[name] for job in jobs) for name in _FIELDS}
    labels["dataset"] = _dataset_labels({job.settings["dataset"] for job in jobs}, dataset_names)
    varied = [name for name in _FIELDS if len(labels[name]) > 1] or ["search"]
    # Validation's defaults follow the criterion and the search, so it is shown only where it alone parts two rows.
    others = {_key({**job.settings, "validation": None}) for job in jobs}
    if "validation" in varied and len(others) == len({_key(job.settings) for job in jobs}):
        varied.remove("validation")
    rows: dict[str, Row] = {}
    for job in jobs:
        own = {name: labels[name][_key(job.settings[name])] for name in varied}
        scale, problem = (_key([job.settings[name] for name in names]) for names in (SCALE_FIELDS, _PROBLEM_FIELDS))
        rows.setdefault(_key(job.settings), Row(own, scale, problem)).jobs.append(job)
    problems = defaultdict(list)
    for row in rows.values():
        problems[row.problem].append(row)
    if "search" in varied:
        # A search's defaults follow the problem, so only its rivals can show which of its settings were chosen.
        for rivals in problems.values():
            searches = _labels(row.jobs[0].settings["search"] for row in rivals)
            for row in rivals:
                row.labels["search"] = searches[_key(row.jobs[0].settings["search"])]
    return Comparison(varied, [row for rivals in problems.values() for row in _ranked(rivals)])


def _ranked(rivals: list[Row]) -> list[Row]:
    scores = [score for row in rivals for score in row.scores]
    if len(scores) > 1:
        best = max(scores)
        for row in rivals:
            gaps = [0.0 if tied(score, best) else best - score for score in row.scores]
            row.gap = fmean(gaps) if gaps else None
            row.best_scores = {score for score in row.scores if tied(score, best)}
        means = [(row, fmean(row.scores)) for row in rivals if row.found]
        highest = max(mean for _, mean in means)
        for row, mean in means:
            row.leads = tied(mean, highest)
    return sorted(rivals, key=lambda row: (not row.found, row.gap or 0))


def _score(job: Entrant) -> float:
    return job.found.score if job.found else -math.inf


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return number(values[0] if values else None)
    return f"{number(fmean(values))} ± {number(0 if tied(min(values), max(values)) else pstdev(values))}"


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _dataset_labels(ids: set[str], names: Mapping[str, str]) -> dict[str, str]:
    uses = Counter(names.values())
    return {_key(each): names[each] if each in names and uses[names[each]] == 1 else each for each in ids}


def _labels(values: Iterable[Any]) -> dict[str, str]:
    """A short text for each distinct value: its name, and the settings that tell it from its namesakes."""
    distinct = {_key(value): dict(_flattened(value)) for value in values}
    seen: dict[tuple[str | None, str], set[str | None]] = defaultdict(set)
    for settings in distinct.values():
        for path, text in settings.items():
            seen[settings.get("name"), path].add(text)
    namesakes = Counter(settings.get("name") for settings in distinct.values())
    holders = Counter((settings.get("name"), path) for settings in distinct.values() for path in settings)

    def label(settings: dict[str, str]) -> str:
        name = settings.get("name")
        telling = [
            f"{path}={text}" if path else text
            for path, text in settings.items()
            if name is None or len(seen[name, path]) > 1 or holders[name, path] < namesakes[name]
        ]
        return " ".join([name, *telling] if name else telling) or "none"

    return {key: label(settings) for key, settings in distinct.items()}


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _flattened(each, f"{path}.{name}" if path else name)
    elif value is not None and value != []:
        yield path, value if isinstance(value, str) else _key(value)
