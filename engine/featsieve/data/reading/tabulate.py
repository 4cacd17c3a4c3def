"""From a file's or a frame's cells to its table."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from featsieve.data.building import Named, RowColumns, assemble_table
from featsieve.data.events import possible_events
from featsieve.data.leaks import leak_findings
from featsieve.data.levels import cell_text
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.features import Features
from featsieve.data.reading.formats.sparse import Columns, SparseCells
from featsieve.data.reading.labels import read_target
from featsieve.data.reading.roles import Names
from featsieve.data.reading.rows import choose_rows, read_groups, read_order, read_weights
from featsieve.data.reading.structure.inference import infer_structure
from featsieve.data.reading.structure.keys import IndexLevels
from featsieve.data.table import Table
from featsieve.data.target_column import TargetColumn
from featsieve.errors import TableError
from featsieve.findings import Finding, about_columns
from featsieve.types import Floats, Ints
from featsieve.wording import listing

_EXPLAINED_FAULTS = 10
_LISTED_FAULTS = 1_000
_EXPLAINED_IGNORED = 5
_FORMATTED_EXAMPLES = 3


def tabulate(cells: Cells, sample_weights: Floats | None = None) -> Table:
    """Takes over the memory of `cells`, which is of no use afterwards.

    `sample_weights` says how much of the table each row of a sample stands for, and is 0 for a row left out.
    """
    place = cells.roles.target
    assert place is not None
    rows = choose_rows(cells, place)
    if sample_weights is not None:
        rows = rows[sample_weights[rows] > 0]
        sample_weights = sample_weights[rows]
    table, _ = table_of(cells, rows, read_target(cells, place, rows), RowColumns(), sample_weights)
    table.info.add_findings(possible_events(table, table.info.target))
    table.info.source = cells.upload.source
    return table


def table_of(
    cells: Cells,
    rows: Ints,
    target: TargetColumn,
    about_rows: RowColumns,
    sample_weights: Floats | None = None,
    index: IndexLevels = (),
) -> tuple[Table, list[int]]:
    """The table of these rows, and its features' places. `about_rows` holds what came beside the cells."""
    features = Features(cells, rows, len(target.classes))
    _read_named_columns(features, about_rows)
    for place in sorted(set(range(len(cells.names))) - cells.roles.about_rows() - cells.faults.keys()):
        with _noting_faults(cells, place):
            features.consider(place)
    infer_structure(features, about_rows, target.labels, index)
    about_rows.identifiers = {cells.names[place]: features.identifiers[place] for place in sorted(features.identifiers)}
    if sample_weights is not None and np.ptp(sample_weights) > 0:
        _weigh_sample(cells, about_rows, sample_weights)

    places = features.places
    columns = Columns(
        [cells.names[place] for place in places],
        features.values(),
        {index: features.categories[place] for index, place in enumerate(places) if place in features.categories},
        {index: cells.dates[place] for index, place in enumerate(places) if place in cells.dates},
        {index: cells.units[place] for index, place in enumerate(places) if place in cells.units},
        list(features.ignored.values()),
    )
    _refuse_faults(cells)
    if isinstance(cells, SparseCells):
        columns = cells.joined(columns, places, rows)
    if not columns.names:
        aside = " ".join(f"{column.name!r}: {column.reason}" for column in columns.ignored[:_EXPLAINED_IGNORED])
        causes = aside or " ".join(finding.message for finding in cells.upload.findings) or "Check `delimiter`."
        raise TableError(f"The table has no feature beside its target. {causes}")

    table = assemble_table(
        columns.names, columns.values, columns.categories, target, about_rows, columns.dates, columns.units
    )
    findings = list(cells.upload.findings)
    for (code, doubt), names in features.doubts.items():
        findings += about_columns(code, doubt, names)
    findings += about_formatted_numbers(cells, {*places, *cells.roles.about_rows()} - features.categories.keys())
    table.info.findings[:0] = findings
    table.info.add_findings(leak_findings(table))
    table.info.ignored = columns.ignored
    return table, places


def _weigh_sample(cells: Cells, about_rows: RowColumns, weights: Floats) -> None:
    """The weights multiply the table's own, or else become a column that is exported with the rows."""
    if about_rows.weights:
        about_rows.weights = Named(about_rows.weights.name, about_rows.weights.cells * weights)
    else:
        about_rows.weights = Named(Names([*cells.names.distinct, "sample_weight"]).distinct[-1], weights)
    about_rows.identifiers[about_rows.weights.name] = about_rows.weights.cells


def about_formatted_numbers(cells: Cells, used: set[int]) -> list[Finding]:
    """A finding if any of the columns at these places held numbers that were not bare."""
    places = sorted(cells.formatted.keys() & used)
    examples = [cells.formatted[place] for place in places[:_FORMATTED_EXAMPLES]]
    readings = ", ".join(f"{text!r} as {cell_text(number)}" for text, number in examples)
    doubt = f"Columns whose numbers are formatted or have a unit, and were read by their value, such as {readings}"
    return about_columns("formatted_numbers", doubt, [cells.names[place] for place in places])


def _read_named_columns(features: Features, about_rows: RowColumns) -> None:
    cells = features.cells
    rows = features.rows
    roles = cells.roles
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
