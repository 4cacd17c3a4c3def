"""From a file's or a frame's cells to its table."""

from collections.abc import Iterator
from contextlib import contextmanager

from featsieve.data.building import RowColumns, assemble_table
from featsieve.data.levels import cell_text
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.features import Features
from featsieve.data.reading.formats.sparse import Columns, SparseCells
from featsieve.data.reading.labels import read_target
from featsieve.data.reading.leaks import leak_findings
from featsieve.data.reading.rows import choose_rows, read_groups, read_order, read_weights
from featsieve.data.table import Table
from featsieve.data.target_column import TargetColumn
from featsieve.errors import TableError
from featsieve.findings import Finding, about_columns
from featsieve.types import Ints
from featsieve.wording import listing

_EXPLAINED_FAULTS = 10
_LISTED_FAULTS = 1_000


def tabulate(cells: Cells) -> Table:
    """Takes over the memory of `cells`, which is of no use afterwards."""
    place = cells.roles.target
    assert place is not None
    rows = choose_rows(cells, place)
    table, _ = table_of(cells, rows, read_target(cells, place, rows), RowColumns())
    table.info.source = cells.upload.source
    return table


def table_of(cells: Cells, rows: Ints, target: TargetColumn, about_rows: RowColumns) -> tuple[Table, list[int]]:
    """The table of these rows, and its features' places. `about_rows` holds what came beside the cells."""
    features = Features(cells, rows, len(target.classes))
    _read_named_columns(features, about_rows)
    for place in sorted(set(range(len(cells.names))) - cells.roles.about_rows() - cells.faults.keys()):
        try:
            features.consider(place)
        except TableError as error:
            cells.faults[place] = str(error)
    about_rows.groups = about_rows.groups or features.infer_groups()
    if not about_rows.groups:
        about_rows.order = about_rows.order or features.infer_order()
    about_rows.identifiers = {cells.names[place]: features.identifiers[place] for place in sorted(features.identifiers)}

    places = features.places
    columns = Columns(
        [cells.names[place] for place in places],
        features.values(),
        {index: features.categories[place] for index, place in enumerate(places) if place in features.categories},
        {index: cells.dates[place] for index, place in enumerate(places) if place in cells.dates},
        list(features.ignored.values()),
    )
    _refuse_faults(cells)
    if isinstance(cells, SparseCells):
        columns = cells.joined(columns, places, rows)
    if not columns.names:
        aside = " ".join(f"{column.name!r}: {column.reason}" for column in columns.ignored[:5])
        causes = aside or " ".join(cells.upload.warnings) or "Check `delimiter`."
        raise TableError(f"The table has no feature beside its target. {causes}")

    table = assemble_table(columns.names, columns.values, columns.categories, target, about_rows, columns.dates)
    findings = [*cells.upload.findings, *(Finding(code="other", message=message) for message in cells.upload.warnings)]
    for doubt, names in features.doubts.items():
        findings += about_columns("other", doubt, names)
    if cells.formatted_example:
        text, number = cells.formatted_example
        message = f"Formatted numbers were read by their value, such as {text!r} as {cell_text(number)}."
        findings.append(Finding(code="formatted_numbers", message=message))
    table.info.findings[:0] = findings
    table.info.add_findings(leak_findings(table))
    table.info.ignored = columns.ignored
    return table, places


def _read_named_columns(features: Features, about_rows: RowColumns) -> None:
    cells, rows, roles = features.cells, features.rows, features.cells.roles
    if (place := roles.row_group) is not None:
        with _noting_faults(cells, place):
            about_rows.groups = read_groups(cells, place, rows)
            features.keep_cells(place, "categorical")
    if (place := roles.row_order) is not None:
        with _noting_faults(cells, place):
            about_rows.order = read_order(cells, place, rows)
            features.keep_cells(place, "date" if place in cells.dates else "numeric")
    if (place := roles.row_weight) is not None:
        with _noting_faults(cells, place):
            about_rows.weights = read_weights(cells, place, rows)
            features.keep_cells(place, "numeric")


@contextmanager
def _noting_faults(cells: Cells, place: int) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        cells.faults[place] = str(error)


def _refuse_faults(cells: Cells) -> None:
    places = sorted(cells.faults)
    causes = [cells.faults[place] for place in places[:_EXPLAINED_FAULTS]]
    if len(places) > 1:
        names = listing([cells.names[place] for place in places], _LISTED_FAULTS)
        causes.insert(0, f"{len(places):,} columns cannot be read: {names}.")
    if causes:
        raise TableError(" ".join(causes))
