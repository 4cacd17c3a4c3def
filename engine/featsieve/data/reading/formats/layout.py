"""Finding the header and the first row of data among the top rows of a sheet or a text file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from statistics import median_low, mode

from featsieve.data.levels import cell_text
from featsieve.data.reading.cells import NumberedRow
from featsieve.data.reading.numerals import NO_NUMBER_SIGNS, find_decimal_mark, looks_numeric
from featsieve.data.reading.options import MISSING_MARKS
from featsieve.data.reading.roles import Declared, loosely
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError
from featsieve.wording import listing

Row = list[str]

COMMENT_MARKS = ("#", "%", ";;", "//")
_MOST_TITLE_ROWS = 100
_MOST_EXTRA_HEADERS = 3
_ORANGE_TYPES = {"", "c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_FLAGS = {"", "c", "class", "m", "meta", "i", "ignore", "w", "weight"}
_SURVEY_HEADINGS = ('{"ImportId"', "Open-Ended Response")
_FEWEST_SAMPLED_ROWS = 8
_MOST_SAMPLED_ROWS = 1_000
_SAMPLED_CELLS = 100_000
_VOTING_ROWS = 200
_VOTING_COLUMNS = 60


@dataclass(frozen=True)
class Layout:
    """Where a table lies in its text or sheet, and what its top says of its columns."""

    names: list[str]
    """As written: empty for a column that has none."""
    first_line: int
    """The number of the first row of data."""
    fewest_cells: int
    """How many cells a row must have. The columns past them have no name and are empty so far."""
    declared: Declared


def sample_size(width: int) -> int:
    """How many of a table's top rows to look at."""
    return max(_FEWEST_SAMPLED_ROWS, min(_MOST_SAMPLED_ROWS, _SAMPLED_CELLS // max(1, width)))


def is_blank(row: Sequence[object]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in row)


def without_titles(rows: Sequence[Sequence[object]]) -> list[Sequence[object]]:
    """For a table that is to be transposed: the rows from the first that holds more than one cell."""
    return list(dropwhile(lambda row: sum(not is_blank([cell]) for cell in row) < 2, rows))


def find_layout(upload: Upload, sample: Sequence[NumberedRow]) -> Layout:
    """From the top rows that are not blank. Notes the header and the decimal mark in the upload's `source`."""
    rows = [[cell.strip() if type(cell) is str else cell_text(cell) or "" for cell in row] for _, row in sample]
    if not rows:
        raise TableError("The table is empty.")
    shape = _Shape(rows)
    if rows[0][0] == "#" and len(rows[0]) == shape.cells + 1 and _holds(rows[0], upload.options.target or ""):
        del rows[0][0]  # NumPy writes its header as a comment
    start, header = _find_start(upload, rows, shape)
    first = start + 1 if header else start
    extra, declared = _extra_headers(upload, rows[first:]) if header else (0, Declared())
    if extra:
        count = "The row below the header was" if extra == 1 else f"The {extra} rows below the header were"
        upload.add_finding("rows_dropped", f"{count} dropped as units or more headings: {listing(rows[first], 4)}.")
        upload.source.dropped_rows += extra
        first += extra
    body = rows[first:]
    if not body:
        raise TableError("The table has a header and no rows below it.")
    if dense := [row for row in rows[:start] if not shape.is_title(row)]:
        upload.add_finding("file_layout", f"Rows above the header were passed over, such as {listing(dense[0], 4)}.")

    width = mode(map(len, body))
    used = min(width, max(map(_extent, body)))
    names = _names(upload, rows[start], body, width, used) if header else []
    upload.source.header = header
    upload.source.title_rows = start
    upload.source.decimal = upload.options.decimal or find_decimal_mark(
        chain.from_iterable(row for _, row in sample[first:])
    )
    return Layout(names + [""] * (width - len(names)), sample[first][0], len(names) if header else used, declared)


class _Shape:
    """What a typical row of data looks like, judged by the lower half of the sample."""

    def __init__(self, rows: list[Row]) -> None:
        lower = rows[len(rows) // 2 :]
        self.cells = mode(map(len, lower))
        self.filled = median_low(map(_filled, lower))

    def is_title(self, row: Row) -> bool:
        commented = row[0].startswith(COMMENT_MARKS) and len(row) != self.cells
        return commented or 2 * _filled(row) <= self.filled

    def could_be_data(self, row: Row) -> bool:
        plausible = _filled(row) > 1 or any(map(looks_numeric, row))
        return plausible and len(row) == self.cells and not row[0].startswith(COMMENT_MARKS)


def _find_start(upload: Upload, rows: list[Row], shape: _Shape) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    target = upload.options.target or ""
    header = upload.options.header
    by_number = target.strip().isdecimal()
    candidates = [place for place, row in enumerate(rows) if not shape.is_title(row)] or [0]
    if target and not by_number and header is not False:
        holders = (place for place in candidates[:_MOST_TITLE_ROWS] if _holds(rows[place], target))
        first = next(holders, None)
        if first is not None and not _is_label(target, rows[first], rows[first + 1 :]):
            return first, True
    start = candidates[0]
    if header is None:
        header = _is_header(rows[start], rows[start + 1 :])
    if header is None and by_number:
        raise TableError(
            f"The first row, {listing(rows[start], 5)}, could be the columns' names or data. "
            "Set `header` to true or false."
        )
    # A first row of data can be as empty as a title.
    while header is False and start and shape.could_be_data(rows[start - 1]):
        start -= 1
    return start, header is not False


def _holds(row: Row, name: str) -> bool:
    return loosely(name) in loosely("\0".join(row)).split("\0")


def _is_label(target: str, row: Row, below: list[Row]) -> bool:
    """Whether the target is a label in a row of data, given in place of its column's name."""
    place = next((place for place, cell in enumerate(row) if loosely(cell) == loosely(target)), 0)
    is_a_value = any(other != row and other[place : place + 1] == [row[place]] for other in below)
    return is_a_value and _is_header(row, below) is False


def _is_header(row: Row, below: list[Row]) -> bool | None:
    """Each column votes on whether the row's cell is like those below it. None where the vote is not clear."""
    below = [other for other in below[:_VOTING_ROWS] if other != row] or below
    places = range(len(row))
    votes: Counter[bool | None] = Counter()
    for place in {*places[: _VOTING_COLUMNS // 2], *places[-_VOTING_COLUMNS // 2 :]}:
        if _is_present(row[place]):
            column = [other[place] for other in below if place < len(other) and _is_present(other[place])]
            votes[_is_name(row[place], column)] += 1
    if votes[True] > votes[False]:
        return True
    numbered = len(row) > 3 and any(row == [str(place + first) for place in places] for first in (0, 1))
    return False if votes[False] and not votes[True] and not numbered else None


def _extra_headers(upload: Upload, rows: list[Row]) -> tuple[int, Declared]:
    """How many of the rows below the header are more of it, and what they say."""
    if upload.source.delimiter == "\t" and len(rows) > 2 and _holds_orange_types(rows[0], rows[1:]):
        flags = rows[1] if set(rows[1]) <= _ORANGE_FLAGS and "" in rows[1] else []
        marked = {letter: {place for place, flag in enumerate(flags) if flag[:1] == letter} for letter in "cmiw"}
        discrete = {place for place, kind in enumerate(rows[0]) if kind in ("d", "discrete") or " " in kind}
        target = min(marked["c"], default=None)
        weight = min(marked["w"], default=None)
        return 2 if flags else 1, Declared(target, weight, discrete, marked["m"] | marked["i"])
    top = rows[:_MOST_EXTRA_HEADERS]
    count = max(
        (n for n, row in enumerate(top, 1) if any(cell.startswith(_SURVEY_HEADINGS) for cell in row)), default=0
    )
    while count < len(top) and _holds_units(rows[count], rows[count + 1 :]):
        count += 1
    return count, Declared()


def _holds_orange_types(row: Row, below: list[Row]) -> bool:
    """Orange's second row has each column's type or a list of its values, which no cell further down repeats."""
    typed = [place for place, cell in enumerate(row) if cell and cell in _ORANGE_TYPES]
    if 2 * len(typed) < len(row) - row.count("") or not all(cell in _ORANGE_TYPES or " " in cell for cell in row):
        return False
    return bool(typed) and not any(other[place : place + 1] == [row[place]] for other in below[1:] for place in typed)


def _holds_units(row: Row, below: list[Row]) -> bool:
    """Whether the row has no number, and words above two or more columns of numbers."""
    if any(map(looks_numeric, row)):
        return False
    columns = islice(zip(row, *below[:_VOTING_ROWS], strict=False), _VOTING_COLUMNS)
    return sum(_is_present(cell) and _mostly_numbers(column) for cell, *column in columns) > 1


def _mostly_numbers(column: list[str]) -> bool:
    return 2 * sum(map(looks_numeric, column)) > len(column)


def _is_name(cell: str, column: list[str]) -> bool | None:
    if _mostly_numbers(column):
        return not looks_numeric(cell)
    counts = Counter(column)
    if cell in counts:
        return False
    # Where other values occur only once, a new one is no surprise.
    return True if counts and min(counts.values()) > 1 else None


def _names(upload: Upload, header: Row, body: list[Row], width: int, used: int) -> Row:
    """The header up to its last name. R and UCI leave out the first column's name, and so write one too few."""
    if len(header) >= used:
        return header[: _extent(header)]
    first = [row[0] for row in body]
    names_rows = len(set(first)) == len(first) and not any("." in cell for cell in first)
    if len(header) != used - 1 or not (names_rows or not any(map(looks_numeric, first))):
        raise TableError(
            f"The header has {len(header)} names and the rows have {width} cells. Name every column, or check "
            "`delimiter` and `header`. Numbers with decimal commas need quotes in a comma-separated file."
        )
    message = "The header is one name short. The first column was taken to be the one with no name."
    upload.add_finding("file_layout", message)
    return ["", *header]


def _is_present(cell: str) -> bool:
    return bool(cell) and cell not in MISSING_MARKS and cell not in NO_NUMBER_SIGNS


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _extent(row: Row) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)
