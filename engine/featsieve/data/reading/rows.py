"""Which rows make the table, and their labels and groups."""

import re

import numpy as np

from featsieve.data.building import Named
from featsieve.data.levels import as_numbers
from featsieve.data.reading.cells import Cells, Codes
from featsieve.data.reading.columns import levels_of
from featsieve.errors import TableError
from featsieve.types import Bools, Ints

_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean|median|count):?", re.IGNORECASE)
_FOOTER_ROWS = 10


def choose_rows(cells: Cells) -> Ints:
    """The rows that have a label and are not a note, a total or the header again. The others are counted."""
    if not cells.rows:
        raise TableError("The table has no rows.")
    target = cells.names[cells.roles.target]
    codes = cells.word_codes(cells.roles.target, np.arange(cells.rows))
    unlabelled = np.flatnonzero(codes == 0)
    if len(unlabelled) == cells.rows:
        raise TableError(f"The target {target!r} is empty in every row. Set `target` to the column with the labels.")
    not_data = sorted({*_footer(cells, codes), *_repeated_headers(cells, codes)})
    dropped = {
        "with no label": unlabelled[_filled_cells(cells, unlabelled) > 0].tolist(),
        "as a note, a total or the header again": not_data,
    }
    for reason, rows in dropped.items():
        if rows:
            cells.upload.source.dropped_rows += len(rows)
            count = "1 row was" if len(rows) == 1 else f"{len(rows):,} rows were"
            cells.upload.warnings.append(f"{count} dropped {reason}, starting at {cells.locate(rows[0])}.")
    codes[not_data] = 0
    if not codes.any():
        raise TableError("The table has no rows.")
    return np.flatnonzero(codes)


def read_groups(cells: Cells, rows: Ints) -> Named[Ints] | None:
    place = cells.roles.row_group
    if place is None:
        return None
    groups = levels_of(cells, place, rows)
    if groups.codes.min() < 0:
        where = cells.locate(rows[groups.codes.argmin()])
        raise TableError(f"The `row_group` column {cells.names[place]!r} is empty in {where}. Give every row a group.")
    return Named(cells.names[place], groups.codes)


def _filled_cells(cells: Cells, rows: Ints) -> Ints:
    filled = np.zeros(len(rows), np.int64)
    if len(rows):
        for place, column in enumerate(cells.numbers):
            present: Bools = ~np.isnan(column[rows])
            filled += present | (cells.words[place, rows] > 0) if cells.has_words[place] else present
    return filled


def _footer(cells: Cells, codes: Codes) -> list[int]:
    """Last rows whose label no other row has, and which are a lone note or a total."""
    last = np.flatnonzero(codes)[::-1][:_FOOTER_ROWS]
    footer = []
    for row, label in zip(last.tolist(), cells.spell(codes[last]), strict=True):
        if np.count_nonzero(codes == codes[row]) > 1:
            break
        if not _SUMMARY.fullmatch(label) and _filled_cells(cells, np.array([row]))[0] > 1:
            break
        footer.append(row)
    # A total whose label column was summed like the others says what it is in its first cell.
    first_cells = cells.spell(cells.word_codes(0, last))
    if _SUMMARY.fullmatch(first_cells[0]) and np.count_nonzero(cells.words[0, : cells.rows]) == 1:
        footer.append(int(last[0]))
    return footer


def _repeated_headers(cells: Cells, codes: Codes) -> list[int]:
    """Rows that spell the header again, as where files were joined."""
    rows = np.flatnonzero(codes)
    for place in (cells.roles.target, *range(len(cells.names))):
        name = cells.names.written[place]
        if len(rows) and (place == cells.roles.target or (name and not as_numbers([name]))):
            rows = rows[cells.word_codes(place, rows) == cells.code_of(name)]
    return rows.tolist() if cells.upload.source.header else []
