"""The comparison has one row for the jobs that differ only in their seed, and marks the best rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, pstdev
from typing import Literal, NamedTuple

from featsieve.evaluation.ties import tied
from featsieve.report.wording import ABSENT, duration, meaning_of_j, measure, number
from featsieve.types import Json
from featsieve.wire.models import Job, JobState
from featsieve_service.pages.batches.labels import dataset_labels, key_of, labels_of

SCALE_FIELDS = ("dataset", "criterion", "target_scale")
"""J means the same only where these agree."""
_PROBLEM_FIELDS = (*SCALE_FIELDS, "size", "include", "exclude", "feature_groups", "feature_costs")
_FIELDS = (*_PROBLEM_FIELDS, "search", "tolerance", "incumbent", "choose", "budget", "validation", "top")
# Their defaults follow the other fields, so they get a column only where they alone part two rows.
_FOLLOWING_FIELDS = ("validation", "choose", "tolerance", "target_scale")
_HEADINGS = {"choose": "Answer chosen by"}
_CHOICES = {"best": "highest J", "search": "the search"}
_MOST_NAMED = 40

Score = Literal["Held-out", "J(S)"]
"""By its heading."""


class Found(NamedTuple):
    """The little of a result that a comparison needs, since a batch may have thousands."""

    score: float
    held_out: float | None
    size: int
    features: list[str]
    """The first of them."""
    evaluations: int
    seconds: float
    guarantee: str


class Entrant(NamedTuple):
    """One job of the batch."""

    id: str
    state: JobState
    seed: int
    settings: Json
    meaning: str
    """Of its J."""
    found: Found | None
    held_out_model: str | None
    held_out_measure: str | None
    """Held-out scores can be compared only where this is the same."""
    error: str | None

    @staticmethod
    def of(job: Job) -> "Entrant":
        result = job.result
        validation = result.validation if result else None
        found = None
        if result:
            found = Found(
                score=result.score,
                held_out=validation.score if validation else None,
                size=len(result.features),
                features=result.features[:_MOST_NAMED],
                evaluations=result.evaluations,
                seconds=result.seconds,
                guarantee=result.guarantee,
            )
        return Entrant(
            id=job.id,
            state=job.state,
            seed=job.spec.seed,
            settings=job.spec.model_dump(mode="json", include=set(_FIELDS)),
            meaning=meaning_of_j(job.spec),
            found=found,
            held_out_model=validation.classifier if validation else None,
            held_out_measure=measure(validation.scoring, job.spec.target_scale) if validation else None,
            error=job.error.detail if job.error else None,
        )

    def score(self, kind: Score) -> float | None:
        if self.found is None:
            return None
        return self.found.held_out if kind == "Held-out" else self.found.score

    @property
    def outcome(self) -> str:
        return self.found.guarantee if self.found and self.state == "succeeded" else self.state


@dataclass
class Row:
    """The jobs that differ only in their seed."""

    labels: dict[str, str]
    """Its value of each field that varies in the batch."""
    jobs: list[Entrant]
    ranked_by: Score = "J(S)"
    gap: float | None = None
    """How far its mean J is below the best job's with the same problem. None where it has no result or no rival."""
    leads: bool = False
    """Whether it has rivals, and none of them a higher mean."""
    best_jobs: set[str] = field(default_factory=set)
    """The ids of those of its jobs that no rival, and no other seed, has beaten."""

    def key(self, fields: Sequence[str]) -> str:
        return key_of([self.jobs[0].settings[name] for name in fields])

    @property
    def problem(self) -> str:
        """The same for the rows with the same dataset, criterion and constraints."""
        return self.key(_PROBLEM_FIELDS)

    @property
    def found(self) -> list[Found]:
        return [job.found for job in self.jobs if job.found]

    def scores(self, kind: Score) -> list[float]:
        return [score for job in self.jobs if (score := job.score(kind)) is not None]

    def best_first(self) -> list[Entrant]:
        def score(job: Entrant) -> float:
            own = job.score(self.ranked_by)
            return -math.inf if own is None else own

        return sorted(self.jobs, key=score, reverse=True)

    def by_outcome(self) -> list[list[Entrant]]:
        """The jobs with the same features and scores together, best first."""
        alike: dict[Hashable, list[Entrant]] = defaultdict(list)
        for job in self.best_first():
            found = job.found
            alike[(found.score, found.held_out, found.size, *found.features) if found else job.state].append(job)
        return list(alike.values())

    def figures(self) -> dict[str, str]:
        """Its cells, by their headings."""
        cells = {"Held-out": _spread(self.scores("Held-out")), "J(S)": _spread(self.scores("J(S)"))}
        cells["Gap"] = number(self.gap)
        if self.leads and self.marked_cell == "Gap" and self.gap == 0:
            cells["Gap"] = "best"
        elif self.leads:
            cells[self.marked_cell] = f"best, {cells[self.marked_cell]}"
        cells |= dict.fromkeys(("Features", "Evaluations", "Time"), ABSENT)
        if found := self.found:
            cells["Features"] = f"{round(fmean(each.size for each in found), 1):g}"
            cells["Evaluations"] = f"{fmean(each.evaluations for each in found):,.0f}"
            cells["Time"] = duration(fmean(each.seconds for each in found))
        cells["Outcome"] = self.jobs[0].outcome
        if len(self.jobs) > 1:
            outcomes = Counter(job.outcome for job in self.jobs)
            cells["Outcome"] = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
        return cells

    @property
    def marked_cell(self) -> str:
        """The heading under which a leading row says so."""
        return "Held-out" if self.ranked_by == "Held-out" else "Gap"


@dataclass(frozen=True)
class Comparison:
    varied: list[str]
    """The fields that the rows' labels give."""
    rows: list[Row]
    """Those of one problem are together, best first."""

    def label_headings(self) -> list[str]:
        return [_HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in self.varied]

    def table(self) -> tuple[list[str], list[dict[str, str]]]:
        """The headings of the figures that some row has, and each row's figures."""
        figures = [row.figures() for row in self.rows]
        headings = list(figures[0]) if figures else []
        return [name for name in headings if any(each[name] != ABSENT for each in figures)], figures

    def by_scale(self) -> list[list[Row]]:
        """The rows that have results, in sets whose J can share an axis."""
        return _grouped((row for row in self.rows if row.found), lambda row: row.key(SCALE_FIELDS))

    def by_held_out_measure(self) -> list[list[Row]]:
        """The sets of two or more rows whose held-out scores can be compared."""
        return _held_out_rivals(self.rows)

    def legend(self) -> str:
        if rivals := self.by_held_out_measure():
            marks = "Best marks the highest held-out score, which estimates future performance."
            if len(rivals) > 1:
                marks += " Each dataset and each measure has its own."
        else:
            marks = (
                "Best marks the highest J, since no two rows have held-out scores in the same measure. Comparing "
                "criteria, or estimating future performance, takes validation."
            )
        legend = (
            f"{marks} J(S) is scored on the rows that chose the subset, so it only compares searches. The gap is to "
            "the best J of any job with the same data, criterion and constraints. Over several seeds each figure is "
            "the mean, and ± is the standard deviation."
        )
        validated = (job for row in self.rows for job in row.jobs if job.held_out_measure)
        if scorers := sorted({f"{job.held_out_model}, {job.held_out_measure}" for job in validated}):
            legend += f" Held-out rows were scored by {'; '.join(scorers)}."
        return legend


def compare(jobs: Sequence[Entrant], dataset_names: Mapping[str, str]) -> Comparison:
    by_settings = defaultdict(list)
    for job in jobs:
        by_settings[key_of(job.settings)].append(job)
    rows = [Row({}, seeds) for seeds in by_settings.values()]
    varied = _varied_fields(rows)
    problems = _grouped(rows, lambda row: row.problem)
    for name in varied:
        # A search's defaults follow the problem, so only its rivals can show which of its settings were chosen.
        for alike in problems if name == "search" else [rows]:
            _label(alike, name, dataset_names)

    for rivals in _held_out_rivals(rows):
        _mark(rivals, "Held-out")
    ranked_by_held_out = {row.key(["dataset"]) for row in rows if row.ranked_by == "Held-out"}
    for rivals in problems:
        if sum(len(row.found) for row in rivals) > 1:
            _measure_gaps(rivals)
            if rivals[0].key(["dataset"]) not in ranked_by_held_out:
                _mark(rivals, "J(S)")
    return Comparison(varied, [row for rivals in problems for row in sorted(rivals, key=_rank)])


def _grouped(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def _varied_fields(rows: Sequence[Row]) -> list[str]:
    varied = [name for name in _FIELDS if len({row.key([name]) for row in rows}) > 1]
    for name in _FOLLOWING_FIELDS:
        others = [other for other in varied if other != name]
        if len({row.key(others) for row in rows}) == len(rows):
            varied = others
    return varied or ["search"]


def _label(rows: Sequence[Row], name: str, dataset_names: Mapping[str, str]) -> None:
    values = [row.jobs[0].settings[name] for row in rows]
    labels = dataset_labels(values, dataset_names) if name == "dataset" else labels_of(values)
    for row, value in zip(rows, values, strict=True):
        label = labels[key_of(value)]
        row.labels[name] = _CHOICES.get(label, label) if name == "choose" else label


def _held_out_rivals(rows: Sequence[Row]) -> list[list[Row]]:
    def held_out_test(row: Row) -> Hashable:
        job = next(job for job in row.jobs if job.held_out_measure)
        return job.settings["dataset"], job.settings["validation"]["dataset"], job.held_out_measure

    validated = (row for row in rows if row.scores("Held-out"))
    return [rivals for rivals in _grouped(validated, held_out_test) if len(rivals) > 1]


def _measure_gaps(rivals: Sequence[Row]) -> None:
    best = max(score for row in rivals for score in row.scores("J(S)"))
    for row in rivals:
        if row.found:
            row.gap = fmean(0.0 if tied(score, best) else best - score for score in row.scores("J(S)"))


def _mark(rivals: Sequence[Row], kind: Score) -> None:
    scored = [row for row in rivals if row.scores(kind)]
    best_mean = max(fmean(row.scores(kind)) for row in scored)
    best_score = max(max(row.scores(kind)) for row in scored)
    for row in scored:
        row.ranked_by = kind
        row.leads = tied(fmean(row.scores(kind)), best_mean)
        for job in row.jobs:
            if (score := job.score(kind)) is not None and tied(score, best_score):
                row.best_jobs.add(job.id)


def _rank(row: Row) -> tuple[int, float]:
    """Rows with a held-out score come first, and those with no result last."""
    if row.ranked_by == "Held-out":
        return 0, -fmean(row.scores("Held-out"))
    if row.found:
        return 1, row.gap or 0
    return 2, 0


def _spread(values: Sequence[float]) -> str:
    if not values:
        return ABSENT
    if len(values) == 1:
        return number(values[0])
    deviation = 0 if tied(min(values), max(values)) else pstdev(values)
    return f"{number(fmean(values))} ± {number(deviation)}"
