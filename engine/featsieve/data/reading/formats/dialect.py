"""Splitting delimited text into rows, and finding the delimiter by trying each and checking what comes out."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from statistics import mode

from featsieve.data.reading.cells import batches
from featsieve.data.reading.formats.layout import is_blank, sample_size, without_titles
from featsieve.data.reading.numerals import looks_numeric
from featsieve.data.reading.options import Limits
from featsieve.data.reading.upload import count_lines
from featsieve.errors import TableError

SPACES = " "
_MARKS = "\t;,|"
# What a spreadsheet pads lines with.
_PADDINGS = ",;"
_HEAD_BYTES = 2**18
# Just under the 1.5 of rows of equal length in which half of the cells hold another delimiter.
_CONVINCING_SCORE = 1.45
_SCORED_CELLS = 20
_SCORED_ROWS = 50
_TITLE_ROWS = 10

TextRow = tuple[int, list[str]]

# A file's size is limited already. The module's own limit on a cell can be set only for the whole process.
csv.field_size_limit(2**31 - 1)


def single_spaced(line: bytes) -> bytes:
    return b" ".join(line.split())


def split_rows(text: bytes, delimiter: str, limits: Limits, first_line: int = 1) -> Iterator[TextRow]:
    """Every row, with the number of the line that it starts on."""
    lines, again = tee(_lines(text, delimiter, limits))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            spanned = list(islice(again, first_line + reader.line_num - line))
            if len(spanned) > 1:
                # Loose quoting does no harm within a line, but across lines it swallows rows.
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield line, row
            line += len(spanned)
    except csv.Error as error:
        raise TableError(f"Line {line} cannot be read: {error}. Look for a quote that is never closed.") from error


def top_rows(text: bytes, delimiter: str, limits: Limits) -> list[TextRow]:
    """The first rows that are not blank: fewer of a wide table."""
    sample: list[TextRow] = []
    for line, row in split_rows(text, delimiter, limits):
        if not is_blank(row):
            sample.append((line, row))
            if len(sample) >= sample_size(len(row)) and 2 * len(sample[len(sample) // 2][1]) > len(row):
                break
    return sample


def find_delimiter(text: bytes, limits: Limits) -> str:
    """The delimiter that gives rows of equal length, whose cells hold no other delimiter. Spaces come last."""
    head = text[:_HEAD_BYTES]
    scores: dict[str, float] = {}
    failures = []
    for delimiter in (*_MARKS, SPACES):
        if delimiter.encode() not in head and not (delimiter == SPACES and b"\t" in head):
            continue
        try:
            rows = [row for _, row in top_rows(text, delimiter, limits)]
        except TableError as error:
            failures.append(error)
            continue
        if rows and (score := _score(rows[min(_TITLE_ROWS, len(rows) // 2) :])):
            scores[delimiter] = score
    best = max(scores, key=scores.__getitem__, default=None)
    # Where the true delimiter fails, another must not win for want of rivals.
    if failures and (best is None or scores[best] < _CONVINCING_SCORE):
        raise failures[0]
    if best is None:
        raise TableError("The file has only one column, or its delimiter is not a usual one. Set `delimiter`.")
    return best


def without_padding(text: bytes, delimiter: str | None, limits: Limits) -> tuple[bytes, str | None]:
    """The text without the stray marks at the ends of its lines, and that mark if there was one.

    A spreadsheet that opens a file under the wrong delimiter pads its lines with that delimiter when it saves them.
    """
    head = text[:_HEAD_BYTES]
    top = head.split(b"\n", _TITLE_ROWS)[:_TITLE_ROWS]
    for mark in _PADDINGS:
        if mark == delimiter or not any(_is_padded(line, mark) for line in top):
            continue
        padding = re.compile(rf"(?<!{mark}){mark}++$".encode(), re.MULTILINE)
        with suppress(TableError):
            if (delimiter or find_delimiter(padding.sub(b"", head), limits)) not in (mark, SPACES):
                return padding.sub(b"", text), mark
    return text, None


def _is_padded(line: bytes, mark: str) -> bool:
    """Whether the mark ends the line, and only others divide it."""
    cells = line.rstrip(mark.encode())
    return cells != line and mark.encode() not in cells and any(other.encode() in cells for other in _MARKS)


def transposed(text: bytes, delimiter: str, limits: Limits) -> bytes:
    """The text with its columns as lines, and tabs for spaces. It is turned a few rows at a time, to save memory."""
    top = top_rows(text, delimiter, limits)
    body = top[len(top) - len(without_titles([row for _, row in top])) :]
    if not body:
        raise TableError("The table has only one column. Set `delimiter`.")
    width = mode(len(row) for _, row in body[len(body) // 2 :])
    limits.check_shape(width - 1, count_lines(text) - body[0][0] + 1)
    mark = "\t" if delimiter == SPACES else delimiter
    pieces: list[list[bytes]] = [[] for _ in range(width)]
    rows = (
        (line, row) for line, row in split_rows(text, delimiter, limits) if line >= body[0][0] and not is_blank(row)
    )
    for batch in batches(rows, width):
        for line, row in batch:
            if line == body[0][0] and len(row) == width - 1:
                row.insert(0, "")  # R leaves out the name of the first column
            if len(row) != width:
                raise TableError(f"Line {line} has {len(row)} cells where the others have {width}. Mend that line.")
        for column, cells in zip(pieces, zip(*(row for _, row in batch), strict=True), strict=True):
            out = io.StringIO()
            csv.writer(out, delimiter=mark).writerow(cells)
            column.append(out.getvalue().removesuffix("\r\n").encode())
    return b"\n".join(map(mark.encode().join, pieces))


def _score(rows: list[list[str]]) -> float:
    """From 0 to 2: the share of rows that have the usual length, plus the share of cells that look like one cell."""
    lengths = [len(row) for row in rows]
    width = mode(lengths)
    if width < 2:
        return 0
    cells = [cell.strip() for row in rows[-_SCORED_ROWS:] for cell in row[:_SCORED_CELLS]]
    whole = sum(_is_one_cell(cell) for cell in cells)
    return lengths.count(width) / len(rows) + whole / len(cells)


def _is_one_cell(cell: str) -> bool:
    if not any(mark in cell for mark in _MARKS):
        return True
    return looks_numeric(cell) and cell.count(",") == 1 and cell.rfind(",") > cell.rfind(".") and cell[-1] != ","


def _lines(text: bytes, delimiter: str, limits: Limits) -> Iterable[str]:
    mark = delimiter.encode()
    for line in io.BytesIO(text):
        if len(line) > limits.columns:
            # Before any splitting, which takes many times a line's size. Runs of spaces are counted as one.
            pieces = len(line.split(maxsplit=limits.columns)) if delimiter == SPACES else line.count(mark) + 1
            limits.check(columns=pieces)
        yield (single_spaced(line) if delimiter == SPACES else line).decode()
