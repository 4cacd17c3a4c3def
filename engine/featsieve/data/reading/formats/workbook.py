"""Excel and OpenDocument workbooks, read by calamine."""

import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from featsieve.data.levels import cell_text
from featsieve.data.reading.cells import Cells, NumberedRow
from featsieve.data.reading.formats.layout import find_layout, is_blank, sample_size, without_titles
from featsieve.data.reading.formats.workbook_size import check_workbook
from featsieve.data.reading.roles import loosely
from featsieve.data.reading.upload import ZIP_ERRORS, Upload
from featsieve.errors import TableError
from featsieve.wording import listing

# The header is looked for among this many rows of each sheet.
_TOP_ROWS = 30


def read(upload: Upload) -> Cells:
    try:
        check_workbook(upload)
        with CalamineWorkbook.from_filelike(io.BytesIO(upload.content)) as workbook:
            sheet = _choose_sheet(workbook, upload)
    except TableError:
        raise
    except (CalamineError, *ZIP_ERRORS) as error:
        raise TableError(
            f"The file cannot be read as {upload.source.format}: {error}. "
            "Save it again with no password, or set `format`."
        ) from error
    upload.source.sheet = sheet.name
    rows = _rows(sheet, upload)
    last_row = sheet.end[0] + 1 if sheet.end else 0
    if upload.source.transposed and sheet.start:
        columns = zip(*without_titles([row for _, row in rows]), strict=True)
        rows = ((number, row) for number, row in enumerate(columns, sheet.start[1] + 1) if not is_blank(row))
        last_row = sheet.start[1] + sheet.width
    sample = list(islice(rows, sample_size(sheet.height if upload.source.transposed else sheet.width)))
    layout = find_layout(upload, sample)
    cells = Cells(upload, layout.names, last_row - layout.first_line + 1, layout.declared)
    cells.add_rows((line, row) for line, row in chain(sample, rows) if line >= layout.first_line)
    return cells


def _choose_sheet(workbook: CalamineWorkbook, upload: Upload) -> CalamineSheet:
    """The sheet that was asked for, else the only visible one that holds a table with the target."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    merges = upload.source.format != "ods"
    if wanted := upload.options.sheet:
        known = {str(number): name for number, name in enumerate(names, 1)} | {loosely(name): name for name in names}
        name = wanted if wanted in names else known.get(loosely(wanted))
        if name is None:
            raise TableError(f"`sheet` names {wanted!r}, which is not a sheet. The sheets are {listing(names, 50)}.")
        return workbook.get_sheet_by_name(name, load_merged_cells=merges)

    # Only the best sheet so far is held, since each takes memory for its whole rectangle.
    best: CalamineSheet | None = None
    ranks: dict[str, tuple[bool, bool]] = {}
    for name in [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
        if sheet.height:
            is_table = sheet.width > 1 and sheet.height > 1
            ranks[name] = is_table, _has_target(sheet, upload)
            best = sheet if best is None or ranks[name] > ranks[best.name] else best
    if best is None:
        raise TableError("Every visible sheet of the workbook is empty.")
    rivals = [name for name, rank in ranks.items() if rank == ranks[best.name]]
    if len(rivals) > 1:
        raise TableError(f"The table could be on any of the sheets {listing(rivals, 50)}. Set `sheet` to one.")
    return best


def _has_target(sheet: CalamineSheet, upload: Upload) -> bool:
    target = upload.options.target
    if not target or target.isdecimal():
        return False
    wanted = loosely(target)
    top = islice(_rows(sheet, upload), _TOP_ROWS)
    return any(loosely(cell_text(cell) or "") == wanted for _, row in top for cell in row)


def _rows(sheet: CalamineSheet, upload: Upload) -> Iterator[NumberedRow]:
    """The rows that are not blank. A cell merged down over several rows has its value in each."""
    if not sheet.start:
        return
    merged_down: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, right) in [] if upload.source.format == "ods" else sheet.merged_cell_ranges:
        if left == right and 0 <= left - sheet.start[1] < sheet.width:
            merged_down.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[int, Any]] = {}
    carried_bytes = 0
    for index, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
        row: list[Any] = [cell.value if type(cell) is CellError else cell for cell in values]
        if is_blank(row):
            continue
        carried.update({place: (bottom, row[place]) for place, bottom in merged_down.get(index, [])})
        for place, (bottom, value) in carried.items():
            if index <= bottom:
                row[place] = value
                carried_bytes += len(value) if isinstance(value, str) else 0
        if carried_bytes:
            upload.limits.check(bytes=carried_bytes)
        yield index + 1, row
