"""Which rows make the table, and the columns that the options name to group, order and weigh them."""

import re

import numpy as np

from featsieve.data.building import Named, checked_weights
from featsieve.data.levels import as_numbers
from featsieve.data.reading.cells import DOUBTFUL_LABEL, Cells, Codes
from featsieve.data.reading.columns import levels_of, read_kind
from featsieve.data.reading.numerals import NO_NUMBER, NO_NUMBER_SIGNS, looks_numeric
from featsieve.data.reading.units import look_like_quantities
from featsieve.data.whole_numbers import FEW_VALUES
from featsieve.errors import TableError
from featsieve.types import Bools, Floats, Ints
from featsieve.wording import listing

_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean|median|count):?", re.IGNORECASE)
_FOOTER_ROWS = 10
_ABBREVIATION = re.compile(r"(?!(YES|NO|TRUE|FALSE)$)[A-Z]{2,5}")
_MOST_UNLABELLED_SHARE = 0.05
_EXAMINED_LABELS = 1_000


def choose_rows(cells: Cells, place: int) -> Ints:
    """The rows that have a label at `place` and are not a note, a total or the header again. The others are counted."""
    if not cells.rows:
        raise TableError("The table has no rows.")
    target = cells.names[place]
    codes = label_codes(cells, place)
    unlabelled = np.flatnonzero(codes == 0)
    if len(unlabelled) == cells.rows:
        raise TableError(f"The target {target!r} is empty in every row. Set `target` to the column with the labels.")
    not_data = sorted({*_footer(cells, codes), *_repeated_headers(cells, place, codes)})
    dropped = {
        "with no label": unlabelled[cells.filled(unlabelled) > 0].tolist(),
        "as a note, a total or the header again": not_data,
    }
    for reason, rows in dropped.items():
        if rows:
            cells.upload.source.dropped_rows += len(rows)
            count = "1 row was" if len(rows) == 1 else f"{len(rows):,} rows were"
            cells.upload.add_finding("rows_dropped", f"{count} dropped {reason}, starting at {cells.locate(rows[0])}.")
    codes[not_data] = 0
    if not codes.any():
        raise TableError("The table has no rows.")
    return np.flatnonzero(codes)


def label_codes(cells: Cells, place: int) -> Codes:
    """Each row's word code in the target, or 0 where it has no label."""
    codes = cells.word_codes(place, np.arange(cells.rows))
    if not cells.upload.options.missing:
        _blank_gaps_among_numbers(cells, place, codes)
        _settle_doubtful_label(cells, place, codes)
    return codes


def read_groups(cells: Cells, place: int, rows: Ints) -> Named[Ints]:
    codes = levels_of(cells, place, rows).codes
    if codes.min() < 0:
        where = cells.locate(rows[codes.argmin()])
        raise TableError(f"The `row_group` column {cells.names[place]!r} is empty in {where}. Give every row a group.")
    return Named(cells.names[place], codes)


def read_order(cells: Cells, place: int, rows: Ints) -> Named[Floats]:
    name = cells.names[place]
    times = _measurements(cells, place, rows, "row_order")
    if not np.isfinite(times).all():
        where = cells.locate(rows[np.isfinite(times).argmin()])
        raise TableError(f"The `row_order` column {name!r} is empty in {where}. Give every row a time.")
    return Named(name, times)


def read_weights(cells: Cells, place: int, rows: Ints) -> Named[Floats]:
    weights = _measurements(cells, place, rows, "row_weight")
    return checked_weights(cells.names[place], weights, cells.locator(rows))


def _measurements(cells: Cells, place: int, rows: Ints, option: str) -> Floats:
    kind = read_kind(cells, place, rows, measures=True)
    if kind == "categorical" or (kind == "date" and option == "row_weight" and not cells.dates[place]):
        needed = "numbers or dates" if option == "row_order" else "numbers"
        raise TableError(f"The `{option}` column {cells.names[place]!r} must hold {needed}, and it does not.")
    return np.asarray(cells.numbers[place, rows])


def _blank_gaps_among_numbers(cells: Cells, place: int, codes: Codes) -> None:
    """As in any column, `..` and None are gaps among numbers. Among a few, None may be a class like the others."""
    distinct = np.unique(codes[codes > 0])
    words = cells.words_of(distinct)
    is_gap = words.str.to_lowercase().is_in(NO_NUMBER if len(distinct) > FEW_VALUES else NO_NUMBER_SIGNS).to_numpy()
    if is_gap.any() and look_like_quantities(words.filter(~is_gap).head(_EXAMINED_LABELS).to_list()):
        _blank(cells, place, codes, np.isin(codes, distinct[is_gap]))


def _settle_doubtful_label(cells: Cells, place: int, codes: Codes) -> None:
    """NA is a class beside EU and APAC, and no label beside numbers or where it is rare. Else it could be either."""
    marked = codes == cells.code_of(DOUBTFUL_LABEL)
    if not marked.any():
        return
    others = cells.spell(np.unique(codes[~marked & (codes > 0)])[:_EXAMINED_LABELS])
    words = [label for label in others if not looks_numeric(label)]
    if others and all(map(_ABBREVIATION.fullmatch, others)):
        message = (
            f"The label {DOUBTFUL_LABEL!r} is taken as a class, like {listing(others, 3)}. If it means that the label "
            "is unknown, list it in `missing`."
        )
        cells.upload.add_finding("target_reading", message, [cells.names[place]])
    elif 2 * len(words) > len(others) and marked.mean() > _MOST_UNLABELLED_SHARE:
        raise TableError(
            f"The target {cells.names[place]!r} is {DOUBTFUL_LABEL!r} in {marked.sum():,} rows, which could be a class "
            f"or no label. To drop those rows, set `missing` to {DOUBTFUL_LABEL}. To keep the class, set it to another "
            "mark, such as ?."
        )
    else:
        _blank(cells, place, codes, marked)


def _blank(cells: Cells, place: int, codes: Codes, marked: Bools) -> None:
    codes[marked] = 0
    cells.words[place, : cells.rows][marked] = 0


def _footer(cells: Cells, codes: Codes) -> list[int]:
    """Last rows whose label no other row has, and which are a lone note or a total."""
    last = np.flatnonzero(codes)[::-1][:_FOOTER_ROWS]
    footer = []
    for row, label in zip(last.tolist(), cells.spell(codes[last]), strict=True):
        if np.count_nonzero(codes == codes[row]) > 1:
            break
        if not _SUMMARY.fullmatch(label) and cells.filled(np.array([row]))[0] > 1:
            break
        footer.append(row)
    # A total whose label column was summed like the others says what it is in its first cell.
    if _SUMMARY.fullmatch(cells.spell(cells.word_codes(0, last))[0]):
        first_column = cells.word_codes(0, np.arange(cells.rows))
        alone = [np.count_nonzero(column == column[last[0]]) == 1 for column in (first_column, codes)]
        if np.count_nonzero(first_column) == 1 or all(alone):
            footer.append(int(last[0]))
    return footer


def _repeated_headers(cells: Cells, target: int, codes: Codes) -> list[int]:
    """Rows that spell the header again, as where files were joined."""
    rows = np.flatnonzero(codes)
    for place in (target, *range(len(cells.names))):
        name = cells.names.written[place]
        if len(rows) and (place == target or (name and not as_numbers([name]))):
            rows = rows[cells.word_codes(place, rows) == cells.code_of(name)]
    return rows.tolist() if cells.upload.source.header else []
