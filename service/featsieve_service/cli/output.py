"""What `featsieve submit` prints on standard output. Users' text goes in as `Text`, so is never read as markup."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from featsieve.report import features, headlines, wording
from featsieve.report.content import Report
from featsieve.report.names import printable
from featsieve.report.wording import ABSENT, counted, number
from featsieve.result import Result
from featsieve.wire.models import Batch, Dataset, Job
from featsieve.wording import listing
from featsieve_service.cli.request import in_options
from featsieve_service.pages.batches.comparison import Entrant, compare

_MOST_TOP = 20
_PIPED_WIDTH = 140
_PROSE_WIDTH = 100
_ROOMY_WIDTH = 110
_NARROWEST_COLUMN, _WIDEST_COLUMN = 7, 20


def print_json(work: Job | Batch, jobs: Sequence[Job]) -> None:
    value = work.model_dump(mode="json")
    if isinstance(work, Batch):
        value = {"batch": value, "jobs": [job.model_dump(mode="json") for job in jobs]}
    # Escaped to ASCII, names can neither drive a terminal nor fail in its encoding.
    print(json.dumps(value, indent=2))


def _console() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=_PIPED_WIDTH)


def _paragraph(console: Console, text: str, indent: str = "") -> Text:
    return Text(textwrap.fill(text, min(console.width, _PROSE_WIDTH), initial_indent=indent, subsequent_indent=indent))


def report_of(job: Job, dataset: Dataset, test: Dataset | None, data: Path | None = None) -> Report:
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
        terms={headlines.VALIDATION_ON: "--validate"},
    )


def print_result(report: Report) -> None:
    console = _console()
    result = report.result
    assert report.info
    chosen = f"Chose {len(result.features) or 'none'} of {counted(len(report.info.features), 'feature')}"
    names = Text(printable(", ".join(result.features)), "bold")
    console.print(Text.assemble("\n", chosen, ": " if result.features else ".", names), soft_wrap=True)
    console.print(_paragraph(console, wording.standing(report)))
    console.print(_paragraph(console, f"The search {wording.search_outline(report)}."), "", sep="\n")
    for headline, colour in ((headlines.estimate(report), "green"), (headlines.search_score(report), "blue")):
        interval = f" ({headline.interval})" if headline.interval else ""
        console.print(Text.assemble((f"{headline.title}: ", "bold"), (headline.value, f"bold {colour}"), interval))
        lines = [headline.meaning, *(f"{label}: {value}" for label, value in headline.context)]
        console.print(*(_paragraph(console, line, "  ") for line in lines), "", sep="\n")
    for table in _tables(report):
        console.print(table, "")
    if result.tests:
        console.print(_paragraph(console, _decisions(result)), "", sep="\n")
    if code := report.code():
        where = "" if report.source else ", on the file that --data writes"
        console.print(Text(f"The model in scikit-learn{where}:", "bold"))
        console.print(Text(code), soft_wrap=True)
    for warning in result.warnings:
        console.print(Text.assemble(("Note: ", "bold yellow"), printable(in_options(warning))))


def _tables(report: Report) -> Iterator[Table]:
    result = report.result
    if result.contributions:
        yield _features(report)
    if sizes := result.validation.by_size if result.validation else []:
        yield _table(["Size", "Held-out"], {"Size", "Held-out"}, ([str(at.size), number(at.score)] for at in sizes))
    if result.top[1:]:
        rows = ([number(each.score), ", ".join(each.features)] for each in result.top[:_MOST_TOP])
        yield _table(["J(S)", f"The best {len(result.top[:_MOST_TOP])} subsets"], {"J(S)"}, rows)


def _decisions(result: Result) -> str:
    tentative = [each.feature for each in result.tests if each.decision == "tentative"]
    undecided = f" Tentative, for the test could not tell: {listing(tentative, _MOST_TOP)}." if tentative else ""
    return f"Tested against shuffled shadows: {features.decisions(result)}.{undecided}"


def _features(report: Report) -> Table:
    result = report.result
    chosen = features.chosen_features(report)

    def best_stand_in(each: features.ChosenFeature) -> str:
        texts = (f"{other.feature} ({features.stand_in_text(other, result.score)})" for other in each.stand_ins)
        return next(texts, ABSENT)

    columns = {
        "Feature": [each.name + " (group)" * bool(each.members) + " (included)" * each.included for each in chosen],
        "J lost without it": [features.loss_text(each.loss) for each in chosen],
        "Folds": [f"{each.frequency:.0%}" for each in chosen if each.frequency is not None],
        "Best stand-in": list(map(best_stand_in, chosen)),
    }
    filled = {heading: cells for heading, cells in columns.items() if cells}
    return _table(list(filled), {"J lost without it", "Folds"}, zip(*filled.values(), strict=True))


def print_comparison(batch: Batch, jobs: Sequence[Job], dataset: Dataset) -> None:
    console, comparison = _console(), compare([Entrant.of(job) for job in jobs], {dataset.id: dataset.name})
    headings, figures = comparison.table()
    narrow = console.width < _ROOMY_WIDTH
    rows = (
        [*row.labels.values(), *(own[name].replace("± ", "±") if narrow else own[name] for name in headings)]
        for row, own in zip(comparison.rows, figures, strict=True)
    )
    varied = comparison.label_headings()
    shown = ["Evals" if narrow and name == "Evaluations" else name for name in headings]
    table = _table([*varied, *shown], set(shown[:-1]), rows)
    if narrow:
        # Rich would take as much from each column, and so cut numbers in two.
        table.padding = 0
        for column in table.columns:
            cells = (str(cell) for cell in (column.header, *column.cells))
            longest = max(len(word) for cell in cells for word in cell.split())
            column.width = min(max(longest, _NARROWEST_COLUMN), _WIDEST_COLUMN)
    console.print("", table, "", sep="\n")
    for row in comparison.rows:
        if row.leads and (best := row.best_first()[0]).found:
            label = ", ".join([*row.labels.values(), f"seed {best.seed}"])
            rest = best.found.size - len(best.found.features)
            names = ", ".join(best.found.features) + f" and {rest:,} more" * bool(rest)
            console.print(Text(printable(f"Best ({label}): {names or 'no feature'}")), soft_wrap=True)
    console.print(_paragraph(console, comparison.legend()))
    for job in batch.skipped:
        console.print(Text(printable(f"Skipped job {job.index}: {job.detail}")))


def _table(headings: Sequence[str], figures: set[str], rows: Iterable[Sequence[str]]) -> Table:
    columns = (Column(name, justify="right" if name in figures else "left", overflow="fold") for name in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
