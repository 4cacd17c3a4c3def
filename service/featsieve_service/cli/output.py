"""What `featsieve submit` prints on standard output. Users' text goes in as `Text`, so is never read as markup."""

import json
import textwrap
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from featsieve.report.names import printable
from featsieve.wire.models import Batch, Dataset, Job
from featsieve_service.pages.batches.comparison import Entrant, compare

_PIPED_WIDTH = 140
_PROSE_WIDTH = 100
_ROOMY_WIDTH = 110
_NARROWEST_COLUMN = 7
_WIDEST_COLUMN = 20


def standard_output() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=_PIPED_WIDTH)


def paragraph(console: Console, text: str, indent: str = "") -> Text:
    width = min(console.width, _PROSE_WIDTH)
    return Text(textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent))


def table_of(headings: Sequence[str], figures: Collection[str], rows: Iterable[Sequence[str]]) -> Table:
    """The columns whose headings are in `figures` are aligned to the right."""
    columns = (Column(name, justify="right" if name in figures else "left", overflow="fold") for name in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def print_json(work: Job | Batch, jobs: Sequence[Job]) -> None:
    value = work.model_dump(mode="json")
    if isinstance(work, Batch):
        value = {"batch": value, "jobs": [job.model_dump(mode="json") for job in jobs]}
    # Escaped to ASCII, names can neither drive a terminal nor fail in its encoding.
    print(json.dumps(value, indent=2))


def print_comparison(batch: Batch, jobs: Sequence[Job], dataset: Dataset) -> None:
    console = standard_output()
    comparison = compare([Entrant.of(job) for job in jobs], {dataset.id: dataset.name})
    headings, figures = comparison.table()
    rows = [
        [*row.labels.values(), *(own[name] for name in headings)]
        for row, own in zip(comparison.rows, figures, strict=True)
    ]
    make_table = _narrow_table if console.width < _ROOMY_WIDTH else table_of
    table = make_table([*comparison.label_headings(), *headings], set(headings) - {"Outcome"}, rows)
    console.print("", table, "", sep="\n")
    for row in comparison.rows:
        best = row.best_first()[0]
        if row.leads and best.found:
            label = ", ".join([*row.labels.values(), f"seed {best.seed}"])
            names = ", ".join(best.found.features) or "no feature"
            if unnamed := best.found.size - len(best.found.features):
                names += f" and {unnamed:,} more"
            console.print(Text(printable(f"Best ({label}): {names}")), soft_wrap=True)
    console.print(paragraph(console, comparison.legend()))
    for job in batch.skipped:
        console.print(Text(printable(f"Skipped job {job.index}: {job.detail}")))


def _narrow_table(headings: Sequence[str], figures: Collection[str], rows: Iterable[Sequence[str]]) -> Table:
    """Each column is as wide as its longest word. Rich would take as much from each, and so cut numbers in two."""
    short_headings = [name.replace("Evaluations", "Evals") for name in headings]
    table = table_of(short_headings, {*figures, "Evals"}, ([cell.replace("± ", "±") for cell in row] for row in rows))
    table.padding = 0
    for column in table.columns:
        longest = max(len(word) for cell in (column.header, *column.cells) for word in str(cell).split())
        column.width = min(max(longest, _NARROWEST_COLUMN), _WIDEST_COLUMN)
    return table
