"""A result on the terminal: the estimate, the curve, and the features in order of importance."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from featsieve.report import features, headlines, wording
from featsieve.report.content import Report
from featsieve.report.features import ChosenFeature, q_value_text
from featsieve.report.headlines import Headline
from featsieve.report.names import printable
from featsieve.report.wording import ABSENT, counted, number, percent
from featsieve.result import Result, SizeScore, ValidationResult
from featsieve.wire.models import Dataset, Job
from featsieve.wording import listing
from featsieve_service.cli.output import paragraph, standard_output, table_of
from featsieve_service.cli.request import OPTION_OF_FIELD

_MOST_LISTED = 20
_MOST_SIZES = 14
_CURVE_WIDTH = 30
_COLOURS = {"trusted": "green", "suspect": "yellow", "absent": "default", "plain": "blue"}


def report_of(job: Job, dataset: Dataset, test: Dataset | None, data: Path | None) -> Report:
    """For a job that has a result. `data` is where the chosen columns are written, if they are."""
    assert job.result
    return Report(
        job.spec,
        job.result,
        dataset,
        name=dataset.name,
        test_name=test.name if test else None,
        source=str(data) if data else None,
        cancelled=job.state == "cancelled",
        terms=OPTION_OF_FIELD,
    )


def print_answer(report: Report) -> None:
    console = standard_output()
    console.print()
    for section in _sections(console, report):
        # A wrapped line of names or of code could not be copied whole.
        console.print(section, soft_wrap=isinstance(section, Text))
        console.print()


def _sections(console: Console, report: Report) -> Iterator[RenderableType]:
    result = report.result
    for headline in headlines.estimates(report):
        yield _headline(console, headline)
    if result.validation and result.validation.by_size:
        # The features in use are not on the search's path, so no point of it is theirs.
        yield _curve(result.validation, 0 if report.keeps_incumbent else len(features.chosen_features(report)))
    yield _chosen(console, report)
    if result.contributions:
        yield _contributions(report)
    if result.hazard_ratios:
        ratios = map(features.hazard_ratio_cells, result.hazard_ratios)
        yield table_of(features.HAZARD_RATIO_HEADINGS, {"Hazard ratio"}, ratios)
    if result.tests:
        yield from _tests(console, result)
    if incumbent := headlines.incumbent(report):
        yield _headline(console, incumbent)
    yield _headline(console, headlines.search_score(report))
    if len(result.top) > 1:
        yield _top(result)
    if code := report.code():
        where = "" if report.source else ", on the file that --data writes"
        yield Text.assemble((f"The model in scikit-learn{where}:\n", "bold"), code.rstrip())
    if result.findings:
        notes = (printable(report.worded(finding.message)) for finding in result.findings)
        yield Group(*(Text.assemble(("Note: ", "bold yellow"), note) for note in notes))


def _headline(console: Console, headline: Headline) -> Group:
    title = Text.assemble((f"{headline.title}: ", "bold"), (headline.value, f"bold {_COLOURS[headline.tone]}"))
    if headline.interval:
        title.append(f" ({headline.interval})")
    lines = [headline.meaning, *(f"{label}: {value}" for label, value in headline.context)]
    return Group(title, *(paragraph(console, line, "  ") for line in lines))


def _curve(validation: ValidationResult, chosen: int) -> Table:
    """A row for each size, with a dot that lies further to the right for a higher score."""
    points = _thinned(validation.by_size, chosen)
    lowest = min(point.score for point in points)
    span = max(point.score for point in points) - lowest or 1
    rows = {}
    for point in points:
        steps = round(_CURVE_WIDTH * (point.score - lowest) / span)
        rows[point.size] = [str(point.size), number(point.score), "." * steps + "o"]
    if chosen:
        rows.setdefault(chosen, [str(chosen), "", ""])[-1] += " <- chosen"
    return table_of(["Size", "Held-out", ""], {"Size", "Held-out"}, (rows[size] for size in sorted(rows)))


def _thinned(points: list[SizeScore], chosen: int) -> list[SizeScore]:
    step = 1 + (len(points) - 1) // _MOST_SIZES
    kept = {chosen, points[-1].size, *(point.size for point in points[::step])}
    return [point for point in points if point.size in kept]


def _chosen(console: Console, report: Report) -> Text:
    assert report.info
    names = features.in_order_of_importance(report)
    text = Text(f"Chose {len(names) or 'none'} of {counted(len(report.info.features), 'feature')}")
    if names:
        text.append(": ").append(printable(", ".join(names)), "bold")
    else:
        text.append(".")
    sentences = [wording.standing(report)]
    if order := features.order_text(report):
        sentences.insert(0, f"They are listed with the {order}.")
    if next_in_line := features.next_in_line(report):
        sentences.append(f"Next in line: {', '.join(next_in_line)}.")
    sentences.append(f"The search {wording.search_outline(report)}.")
    return text.append("\n").append(paragraph(console, " ".join(sentences), "  "))


def _contributions(report: Report) -> Table:
    def cells(feature: ChosenFeature) -> dict[str, str]:
        name = feature.name
        if feature.members:
            name += " (group)"
        if feature.included:
            name += " (included)"
        row = {"Feature": name, "J lost without it": features.loss_text(feature.loss)}
        if report.in_folds:
            row["Folds"] = percent(feature.frequency)
        row["Best stand-in"] = ABSENT
        if feature.stand_ins:
            best = feature.stand_ins[0]
            row["Best stand-in"] = f"{best.feature} ({features.stand_in_text(best, report.result.score)})"
        return row

    rows = [cells(feature) for feature in features.chosen_features(report)]
    return table_of(list(rows[0]), {"J lost without it", "Folds"}, (list(row.values()) for row in rows))


def _tests(console: Console, result: Result) -> Iterator[RenderableType]:
    has_q_values = features.has_q_values(result)
    method = "on half samples of the rows" if has_q_values else "against shuffled shadows"
    summary = f"Tested {method}: {features.decisions(result)}."
    if tentative := [test.feature for test in result.tests if test.decision == "tentative"]:
        summary += f" Tentative, for the test could not tell: {listing(tentative, _MOST_LISTED)}."
    yield paragraph(console, summary)
    if has_q_values:
        shown = result.tests[: max(_MOST_LISTED, len(result.features))]
        rows = (
            [test.feature, q_value_text(test.q_value), f"{test.hits} of {test.rounds}", test.decision] for test in shown
        )
        yield table_of(["Feature", "q-value", "Chosen in", "Decision"], {"q-value", "Chosen in"}, rows)


def _top(result: Result) -> Table:
    subsets = result.top[:_MOST_LISTED]
    columns = {"J(S)": [number(subset.score) for subset in subsets]}
    if result.cost is not None:
        columns["Cost"] = [wording.cost(subset.cost) for subset in subsets]
    columns[f"The best {len(subsets)} subsets"] = [", ".join(subset.features) for subset in subsets]
    return table_of(list(columns), {"J(S)", "Cost"}, zip(*columns.values(), strict=True))
